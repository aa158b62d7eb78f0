/* Something to profile. It keeps one core busy for a while: workload [SECONDS] */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define NOINLINE __attribute__((noinline))

enum { COUNT = 10000 };

static double numbers[COUNT];

NOINLINE static void parse_numbers(void)
{
	char text[32];

	for (int i = 0; i < COUNT; i++) {
		snprintf(text, sizeof(text), "%d.%d", rand() % 1000, i);
		numbers[i] = strtod(text, NULL);
	}
}

static int compare(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

NOINLINE static int sort_numbers(void)
{
	qsort(numbers, COUNT, sizeof(*numbers), compare);
	return (int)numbers[COUNT / 2];
}

static bool is_prime(int number)
{
	for (int divisor = 2; divisor * divisor <= number; divisor++)
		if (number % divisor == 0)
			return false;
	return true;
}

NOINLINE static int count_primes(int limit)
{
	int count = 0;

	for (int number = 2; number < limit; number++)
		count += is_prime(number);
	return count;
}

int main(int argc, char **argv)
{
	double seconds = argc > 1 ? strtod(argv[1], NULL) : 0.1;
	int primes = 0;

	while ((double)clock() / CLOCKS_PER_SEC < seconds) {
		parse_numbers();
		primes += count_primes(100 * sort_numbers());
	}
	return primes < 0;
}
