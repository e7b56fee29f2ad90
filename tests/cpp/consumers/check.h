/* The one assertion of the programs that do without GoogleTest. */
#ifndef RESTRIDE_TESTS_CHECK_H
#define RESTRIDE_TESTS_CHECK_H

#include <stdio.h>
#include <stdlib.h>

#define CHECK(...) \
  ((__VA_ARGS__) ? (void)0 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #__VA_ARGS__), abort()))

#endif
