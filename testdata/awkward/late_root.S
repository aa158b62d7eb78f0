/* Entry code whose table marks it as the first frame one instruction late, as in Red Hat's crt1.o. */
	.globl _start
	.type _start, @function
_start:
	.cfi_startproc
	endbr64
	.cfi_undefined %rip
	call quit
	hlt
	.cfi_endproc
	.size _start, . - _start

quit:
	mov $60, %eax
	xor %edi, %edi
	syscall

	.section .note.GNU-stack, "", @progbits
