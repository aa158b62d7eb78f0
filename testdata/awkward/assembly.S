/* Functions of shapes that compilers do not make. Each calls its argument, unless it is a leaf. */
#define FUNCTION(name) .globl name; .type name, @function; .p2align 4; name:
#define END(name) .size name, . - name

	.text

/* ---- With no tables ---- */

FUNCTION(bare_leaf)
	mov	$1000, %ecx
1:	dec	%ecx
	jnz	1b
	ret
END(bare_leaf)

/* Its rbp points at what looks like a frame, with a stale return address. */
FUNCTION(pushing_leaf)
	push	%rbp
	push	%rbx
	lea	decoy(%rip), %rbx
	push	%rbx
	push	%rbp
	mov	%rsp, %rbp
	mov	$20, %ebx
1:	dec	%ebx
	jnz	1b
	add	$16, %rsp
	pop	%rbx
	pop	%rbp
	ret
END(pushing_leaf)

FUNCTION(never_called)
	call	*%rdi
decoy:	ret
END(never_called)

/* The way to its return leads through instructions that Capstone 4 does not know. */
FUNCTION(vector_leaf)
	push	%r12
	mov	$1000, %r12d
1:	dec	%r12d
	jnz	1b
	jz	2f
	vpmadd52luq 64(%rsi,%rcx,8), %zmm1, %zmm2
	vpternlogq $0x96, %ymm17, %ymm18, %ymm19
	vaesenc	%ymm1, %ymm2, %ymm3
	gf2p8affineqb $1, %xmm1, %xmm2
	kmovq	%k1, %rax
	rdsspq	%rax
2:	pop	%r12
	ret
END(vector_leaf)

/* It moves its return address down by %rdi words and jumps on, as V8's call trampolines do. */
FUNCTION(adds_arguments)
	test	%rdi, %rdi
	jz	1f
	pop	%rax
	lea	(,%rdi,8), %rdi
	sub	%rdi, %rsp
	push	%rax
1:	mov	$1000, %ecx
2:	dec	%ecx
	jnz	2b
	jmp	*%rsi
END(adds_arguments)

FUNCTION(passes_arguments)
	push	%rbp
	mov	%rsp, %rbp
	mov	$2, %edi
	lea	decoy(%rip), %rsi
	call	adds_arguments
	leave
	ret
END(passes_arguments)

/* ---- With tables ---- */

FUNCTION(cfa_in_r12)
	.cfi_startproc
	push	%r12
	.cfi_adjust_cfa_offset 8
	.cfi_offset %r12, -16
	mov	%rsp, %r12
	.cfi_def_cfa_register %r12
	sub	$200, %rsp
	and	$-64, %rsp
	call	*%rdi
	mov	%r12, %rsp
	.cfi_def_cfa_register %rsp
	pop	%r12
	.cfi_adjust_cfa_offset -8
	.cfi_restore %r12
	ret
	.cfi_endproc
END(cfa_in_r12)

FUNCTION(cfa_in_rax)
	.cfi_startproc
	mov	%rsp, %rax
	.cfi_def_cfa_register %rax
	and	$-256, %rsp
	mov	$1000, %ecx
1:	dec	%ecx
	jnz	1b
	mov	%rax, %rsp
	.cfi_def_cfa_register %rsp
	ret
	.cfi_endproc
END(cfa_in_rax)

/* It counts on its callee to leave a scratch register alone, as OpenSSL's AES-GCM does. */
FUNCTION(cfa_in_scratch)
	.cfi_startproc
	mov	%rsp, %rax
	.cfi_def_cfa_register %rax
	and	$-256, %rsp
	call	bare_leaf
	mov	%rax, %rsp
	.cfi_def_cfa_register %rsp
	ret
	.cfi_endproc
END(cfa_in_scratch)

#define CFA_AT_RSP(...) .cfi_escape 0x0f, __VA_ARGS__, 0x06, 0x23, 8

/*
 * It slides its stack pointer down an aligned block, with the way back just below, as OpenSSL's
 * SHA-2 does. The only copy that a sample has is near the block's top.
 */
FUNCTION(sliding)
	.cfi_startproc
	mov	%rsp, %rax
	.cfi_def_cfa_register %rax
	push	%rbx
	.cfi_offset %rbx, -16
	sub	$600, %rsp
	and	$-1024, %rsp
	add	$512, %rsp
	mov	%rax, 16(%rsp)
	mov	%rax, -8(%rsp)
	CFA_AT_RSP(5, 0x77, 0x78)
	mov	$4, %ebx
1:	mov	%rax, -136(%rsp)
	lea	-128(%rsp), %rsp
	mov	%rbx, 120(%rsp)
	mov	$250, %ecx
2:	dec	%ecx
	jnz	2b
	dec	%ebx
	jnz	1b
	mov	528(%rsp), %rsi
	.cfi_def_cfa %rsi, 8
	mov	-8(%rsi), %rbx
	.cfi_restore %rbx
	mov	%rsi, %rsp
	.cfi_def_cfa_register %rsp
	ret
	.cfi_endproc
END(sliding)

/* Here the only copy is below the stack pointer. */
FUNCTION(hiding)
	.cfi_startproc
	mov	%rsp, %rax
	.cfi_def_cfa_register %rax
	sub	%rdi, %rsp
	mov	%rax, -8(%rsp)
	CFA_AT_RSP(5, 0x77, 0x78)
	mov	$100000, %eax
1:	dec	%eax
	jnz	1b
	mov	-8(%rsp), %rsp
	.cfi_def_cfa %rsp, 8
	ret
	.cfi_endproc
END(hiding)

/* Its table leaves out its pushes, as in much assembly that is written by hand. */
FUNCTION(untruthful)
	.cfi_startproc
	push	$0x1234
	push	$0
	mov	$1000, %ecx
1:	dec	%ecx
	jnz	1b
	add	$16, %rsp
	ret
	.cfi_endproc
END(untruthful)

FUNCTION(traps_at_once)
	.cfi_startproc
	ud2
	ret
	.cfi_endproc
END(traps_at_once)

	.section .note.GNU-stack, "", @progbits
