/* Transposes a matrix from C. */
#include <restride/restride.h>
#include <stdio.h>

int main(void) {
  float matrix[2][3] = {{1, 2, 3}, {4, 5, 6}};
  float transposed[3][2];

  /* Both have the result's shape; the source's strides read the matrix by columns. */
  int64_t shape[] = {3, 2};
  int64_t by_columns[] = {1, 3};
  const DLTensor src = {matrix, {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape, by_columns, 0};
  const DLTensor dst = {transposed, {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape, NULL, 0};
  if (restride_copy(&src, &dst, NULL) != RESTRIDE_OK) {
    fprintf(stderr, "%s\n", restride_last_error());
    return 1;
  }
  for (int row = 0; row < 3; ++row) printf("%g %g\n", transposed[row][0], transposed[row][1]);
  return transposed[2][0] == matrix[0][2] ? 0 : 1;
}
