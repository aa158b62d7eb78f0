#ifdef SECTION
__attribute__((section(SECTION)))
#endif
void middle(void (*function)(void))
{
	volatile int rounds[8] = { 0 };

	while (rounds[3]++ < 100)
		function();
}
