/* All of its own code is in one section, so its range lists count from the unit's address. */
#include "shapes.h"

int shapes::elsewhere(int count)
{
	return sum_of(count, [count](int i) {
		return sum_of(i, [count](int j) { return Square<int>{ j + count }.area(); });
	});
}
