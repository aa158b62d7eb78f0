/* Whatever the compiler, the 32nd byte of outer() lies in leaf(), and that of plain() in itself. */
#define INLINE static inline __attribute__((always_inline))
#define FILL() __asm__ volatile(".fill 64, 1, 0x90")

INLINE void leaf(void)
{
	FILL();
}

INLINE void middle(void)
{
	leaf();
}

void outer(void)
{
	middle();
}

void plain(void)
{
	FILL();
}
