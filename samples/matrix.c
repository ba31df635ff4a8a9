/*
 * Multiplies two square matrices twice: as in the textbook, and with the inner loops swapped so
 * that memory is read in order.
 *
 *     prof -collect hotspots -- ./matrix
 *     prof -report hotspots -group-by source-line
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    DEFAULT_SIZE = 768,
    MAX_SIZE = 20000
};

/* Walks down a column of b, so that every step lands in another cache line. */
static void multiply_naive(size_t size, const double *a, const double *b, double *product)
{
    for (size_t i = 0; i < size; i++)
        for (size_t j = 0; j < size; j++)
            for (size_t k = 0; k < size; k++)
                product[i * size + j] += a[i * size + k] * b[k * size + j];
}

static void multiply_by_rows(size_t size, const double *a, const double *b, double *product)
{
    for (size_t i = 0; i < size; i++)
        for (size_t k = 0; k < size; k++)
            for (size_t j = 0; j < size; j++)
                product[i * size + j] += a[i * size + k] * b[k * size + j];
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    char *rest = "";
    size_t size = argc > 1 ? strtoul(argv[1], &rest, 10) : DEFAULT_SIZE;
    if (argc > 2 || *rest || size < 1 || size > MAX_SIZE) {
        fprintf(stderr, "usage: matrix [SIZE], with a size from 1 to %d\n", MAX_SIZE);
        return 2;
    }
    size_t cells = size * size;
    double *a = calloc(4 * cells, sizeof(*a));
    if (!a) {
        perror("matrix");
        return 1;
    }
    double *b = a + cells, *naive = b + cells, *by_rows = naive + cells;
    for (size_t i = 0; i < cells; i++) {
        a[i] = (double)(i % 7);
        b[i] = (double)(i % 11);
    }

    printf("Multiplying %zu x %zu by %zu x %zu\n", size, size, size, size);
    double start = now();
    multiply_naive(size, a, b, naive);
    double middle = now();
    multiply_by_rows(size, a, b, by_rows);
    printf("naive    %.2f s\nby rows  %.2f s\n", middle - start, now() - middle);

    /* The cells are small whole numbers, so the products are exact. */
    size_t differences = 0;
    for (size_t i = 0; i < cells; i++)
        differences += naive[i] != by_rows[i];
    free(a);
    if (differences)
        fprintf(stderr, "matrix: the two products differ in %zu cells\n", differences);
    return differences ? 1 : 0;
}
