/* Bounds on the offset of each rank's clock from rank 0's.
 *
 * Rank 0 reads its clock between a rank's question and the answer's arrival. So the offset lies between that
 * reading less the two local times, whatever the delays are. Several rounds narrow the bounds.
 */
#include "capture.h"

#include <sched.h>
#include <unistd.h>

enum { ROUNDS = 12, TURN = 1, PING };

/* Waits without taking a core from the two ranks whose turn it is. */
void doze_until(MPI_Request *request) {
    for (int done = 0; PMPI_Test(request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done;) usleep(100);
}

static void receive(uint64_t *value, int from, MPI_Comm comm) {
    MPI_Request request;
    PMPI_Irecv(value, 1, MPI_UINT64_T, from, PING, comm, &request);
    for (int done = 0; PMPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done;) sched_yield();
}

static void answer(int rank, MPI_Comm comm) {
    uint64_t reading;
    PMPI_Send(NULL, 0, MPI_BYTE, rank, TURN, comm);
    for (int round = 0; round < ROUNDS; round++) {
        receive(&reading, rank, comm);
        reading = now();
        PMPI_Send(&reading, 1, MPI_UINT64_T, rank, PING, comm);
    }
}

static void ask(int64_t *low, int64_t *high, MPI_Comm comm) {
    MPI_Request turn;
    PMPI_Irecv(NULL, 0, MPI_BYTE, 0, TURN, comm, &turn);
    doze_until(&turn);
    *low = INT64_MIN, *high = INT64_MAX;
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t asked = now(), reading;
        PMPI_Send(&asked, 1, MPI_UINT64_T, 0, PING, comm);
        receive(&reading, 0, comm);
        int64_t least = (int64_t)(reading - now()), most = (int64_t)(reading - asked);
        if (least > *low) *low = least;
        if (most < *high) *high = most;
    }
}

void clock_compare(MPI_Comm comm) {
    int rank, size;
    int64_t low = 0, high = 0;
    PMPI_Comm_rank(comm, &rank);
    PMPI_Comm_size(comm, &size);
    if (rank != 0) ask(&low, &high, comm);
    for (int other = 1; rank == 0 && other < size; other++) answer(other, comm);
    log_words(CLOCK, (uint64_t[]){now(), (uint64_t)low, (uint64_t)high}, 3);
    MPI_Request all_done;
    PMPI_Ibarrier(comm, &all_done);
    doze_until(&all_done);
}
