/* The library that `alltoallsim record` preloads. Each rank appends records to a file of its own. */
#ifndef ALLTOALLSIM_CAPTURE_H
#define ALLTOALLSIM_CAPTURE_H

#define _GNU_SOURCE
#include <mpi.h>
#include <stddef.h>
#include <stdint.h>

/* An argument of an MPI function: all are integers or pointers. Passing them on as words keeps an application
 * safe even if it uses another MPI than this library was compiled with. */
typedef intptr_t word;
enum { MOST_ARGUMENTS = 13 };

/* A call of a wrapped function that has returned. Times are nanoseconds on this rank's clock. */
struct visit {
    const char *name;
    const word *arguments;
    int status;
    uint64_t enter, exit;
};

/* log.c: a record is a word of kind and length, then so many words. traces/src/formats/capture reads them. */
enum record { HEADER = 1, TEXT, CLOCK, START, COMM, ROW, CALL, SKIPPED, END };
enum op { ALLTOALLV, ALLTOALL, ALLREDUCE, BARRIER };
uint64_t now(void);
void log_open(const char *path);
void log_begin(enum record kind, size_t words); /* takes the lock */
void log_word(uint64_t value);
void log_end(void); /* gives it back */
void log_words(enum record kind, const uint64_t *words, size_t count);
void log_text(enum record kind, const char *text);
void log_flush(void);
int log_error(void); /* the errno that stopped the log, or 0 */

/* comms.c */
struct comm {
    uint64_t lineage; /* the same on all members */
    uint64_t children, calls;
    uint64_t number; /* in this rank's log, or 0 before its first call */
    int size, is_inter;
};
uint64_t mix(uint64_t state, uint64_t value);
void comms_start(void);
struct comm *comm_for_call(MPI_Comm handle);
void comm_derived(MPI_Comm parent, MPI_Comm child);

/* calls.c: each notes a visit. */
void calls_start(uint64_t first, uint64_t last);
void on_other(const struct visit *visit);
void on_skipped(const struct visit *visit);
void on_holding(const struct visit *visit, enum op op, int comm_at);
void on_alltoall(const struct visit *visit, int large);
void on_alltoallv(const struct visit *visit, int large);

/* session.c */
extern int capturing;
void session_start(void);
void session_finish(void);

/* clock.c */
void clock_compare(MPI_Comm comm);
void doze_until(MPI_Request *request);

/* settings.c */
void log_settings(const char *library);

#endif
