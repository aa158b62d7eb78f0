/* A call through each kind of PLT stub. */
void first(void);
void second(void) __asm__("_ZN3app6secondEi");
/* As its address is taken too, some linkers give it a stub in .plt.got. */
void taken(void);

void *address_of_taken(void)
{
	return taken;
}

/* For these two, clang does not call an ifunc directly through a stub. */
#if defined(__i386__) || defined(__aarch64__)
void chosen(void);
#else
static void choice(void)
{
}

__attribute__((visibility("hidden"))) void (*resolve(void))(void)
{
	return choice;
}

__attribute__((visibility("hidden"), ifunc("resolve"))) void chosen(void);
#endif

void caller(void)
{
	first();
	second();
	taken();
	chosen();
}
