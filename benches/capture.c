/* Times all-to-all calls with and without the capture, in turns within one job: `capture BYTES`.
 * A call by its PMPI name passes unseen. It prints the median of each, in microseconds.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { TURNS = 101, MOST_RANKS = 64 };

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank, size, bytes = atoi(argv[1]), calls = bytes > 100000 ? 10 : 1000, counts[MOST_RANKS], places[MOST_RANKS];
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int peer = 0; peer < size; peer++) counts[peer] = bytes, places[peer] = peer * bytes;
    char *out = calloc((size_t)size, (size_t)bytes), *in = calloc((size_t)size, (size_t)bytes);
    double times[2][TURNS];
    for (int turn = 0; turn < 2 * TURNS; turn++) {
        double start = MPI_Wtime();
        for (int call = 0; call < calls; call++) {
            (turn % 2 ? MPI_Alltoallv : PMPI_Alltoallv)(out, counts, places, MPI_BYTE, in, counts, places, MPI_BYTE, MPI_COMM_WORLD);
        }
        times[turn % 2][turn / 2] = 1e6 * (MPI_Wtime() - start) / calls;
    }
    for (int kind = 0; kind < 2; kind++) qsort(times[kind], TURNS, sizeof(double), ascending);
    if (rank == 0) printf("%f %f\n", times[0][TURNS / 2], times[1][TURNS / 2]);
    return MPI_Finalize();
}
