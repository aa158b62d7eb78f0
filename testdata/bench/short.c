/* So little to compile that the compiler's processes do little but start and end. */
int twice(int number);

int twice(int number)
{
	return 2 * number;
}
