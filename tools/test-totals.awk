# Adds up the cases in the logs of `make check`, which itself counts only programs.
# Set least_failed to count failures that left no log.

FNR == 1 { failed_before = failed }

# cmocka
/^\[       OK \] / { passed++ }
/^\[  FAILED  \] .*[0-9]+ test\(s\), listed below/ { failed += $(NF - 3) }
/^\[  SKIPPED \] .*[0-9]+ test\(s\), listed below/ { skipped += $(NF - 3) }

# pytest
/^[0-9]+ [a-z]+(, [0-9]+ [a-z]+)* in [0-9.]+s/ {
	for (i = 2; i <= NF; i++) {
		if ($i ~ /^passed/)
			passed += $(i - 1)
		else if ($i ~ /^(failed|error)/)
			failed += $(i - 1)
		else if ($i ~ /^(skipped|xfailed)/)
			skipped += $(i - 1)
	}
}

# Automake's verdict: a program that crashed or leaked may have reported no failure of its own.
/^(FAIL|ERROR) .* \(exit status: [0-9]+\)$/ && failed == failed_before { failed++ }
/^SKIP .* \(exit status: 77\)$/ { skipped++ }

END {
	if (skipped)
		printf "%d skipped\n", skipped
	printf "%d passed, %d failed\n", passed, (failed > least_failed ? failed : least_failed)
}
