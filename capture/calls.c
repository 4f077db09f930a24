/* What is logged of each call. Nothing here communicates. */
#include "capture.h"

#include <stdio.h>

enum { REMEMBERED_ROWS = 4096, IN_PLACE = 1 << 8, BYTES_BITS = 40 };

/* This thread's time in other MPI calls since its last logged one. */
static __thread uint64_t other_mpi;
/* This rank's all-to-all calls so far, and the range of them that is logged. */
static uint64_t exchanges, first_logged, last_logged;
/* The checksums of rows of counts that are in the log. A row that has been displaced is logged again. */
static uint64_t remembered[REMEMBERED_ROWS];

static void log_start(uint64_t time) {
    other_mpi = 0;
    log_words(START, &time, 1);
}

void calls_start(uint64_t first, uint64_t last) {
    first_logged = first, last_logged = last;
    log_start(now());
}

void on_other(const struct visit *visit) {
    other_mpi += visit->exit - visit->enter;
}

static int in_range(uint64_t number) {
    return first_logged <= number && number <= last_logged;
}

void on_skipped(const struct visit *visit) {
    if (in_range(__atomic_load_n(&exchanges, __ATOMIC_RELAXED))) log_text(SKIPPED, visit->name);
    on_other(visit);
}

/* The communicator of a call that is to be logged, or NULL. */
static struct comm *admit(const struct visit *visit, int comm_at, int is_exchange) {
    if (visit->status != MPI_SUCCESS) return on_other(visit), NULL;
    struct comm *comm = comm_for_call((MPI_Comm)visit->arguments[comm_at]);
    if (!comm) {
        char name[96];
        struct visit named = *visit;
        snprintf(name, sizeof name, "%s on an inter-communicator", visit->name);
        named.name = name;
        return on_skipped(&named), NULL;
    }
    comm->calls++;
    uint64_t number = __atomic_fetch_add(&exchanges, (uint64_t)is_exchange, __ATOMIC_RELAXED);
    if (is_exchange && number + 1 == first_logged) log_start(visit->exit);
    return in_range(number) ? comm : NULL;
}

static void log_call(const struct visit *visit, const struct comm *comm, uint64_t op, uint64_t counts) {
    uint64_t words[] = {op, comm->number, comm->calls, counts, visit->enter, visit->exit, other_mpi};
    other_mpi = 0;
    log_words(CALL, words, sizeof words / sizeof *words);
}

void on_holding(const struct visit *visit, enum op op, int comm_at) {
    struct comm *comm = admit(visit, comm_at, 0);
    if (comm) log_call(visit, comm, op, 0);
}

static uint64_t size_of(word type) {
    MPI_Count size = 0;
    if ((MPI_Datatype)type != MPI_DATATYPE_NULL) PMPI_Type_size_x((MPI_Datatype)type, &size);
    return (uint64_t)size;
}

/* In place, the send arguments mean nothing and a rank sends what it receives. */
static int is_in_place(const struct visit *visit) {
    return (void *)visit->arguments[0] == MPI_IN_PLACE;
}

void on_alltoall(const struct visit *visit, int large) {
    struct comm *comm = admit(visit, 6, 1);
    if (!comm) return;
    const word *side = visit->arguments + (is_in_place(visit) ? 4 : 1);
    uint64_t count = large ? (uint64_t)side[0] : (uint64_t)(int)side[0];
    log_call(visit, comm, ALLTOALL | (is_in_place(visit) ? IN_PLACE : 0), count * size_of(side[1]));
}

static uint64_t count_at(word counts, int large, int peer) {
    return large ? (uint64_t)((const MPI_Count *)counts)[peer] : (uint64_t)((const int *)counts)[peer];
}

void on_alltoallv(const struct visit *visit, int large) {
    struct comm *comm = admit(visit, 8, 1);
    if (!comm) return;
    const word *side = visit->arguments + (is_in_place(visit) ? 5 : 1);
    uint64_t size = size_of(side[2]), checksum = mix(1, (uint64_t)comm->size), blocks = 0;
    for (int peer = 0; peer < comm->size; peer++) {
        uint64_t bytes = count_at(side[0], large, peer) * size;
        checksum = mix(checksum, bytes);
        blocks += bytes > 0;
    }
    uint64_t *place = &remembered[checksum % REMEMBERED_ROWS], most = ((uint64_t)1 << BYTES_BITS) - 1;
    if (__atomic_load_n(place, __ATOMIC_ACQUIRE) != checksum) {
        log_begin(ROW, 1 + blocks);
        log_word(checksum);
        for (int peer = 0; peer < comm->size; peer++) {
            uint64_t bytes = count_at(side[0], large, peer) * size;
            if (bytes > 0) log_word((uint64_t)peer << BYTES_BITS | (bytes < most ? bytes : most));
        }
        __atomic_store_n(place, checksum, __ATOMIC_RELEASE);
        log_end();
    }
    log_call(visit, comm, ALLTOALLV | (is_in_place(visit) ? IN_PLACE : 0), checksum);
}
