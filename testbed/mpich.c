/* Linked into the application under MPICH, in place of two of UCX's functions. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sched.h>

/* Ranks spin while they wait, and sixteen of them on two cores must give way instead. */
unsigned ucp_worker_progress(void *worker) {
    static unsigned (*progress)(void *);
    if (!progress) progress = (unsigned (*)(void *))dlsym(RTLD_NEXT, "ucp_worker_progress");
    unsigned events = progress(worker);
    if (!events) sched_yield();
    return events;
}

/* Closing a TCP connection waits for its peer, which may have stopped answering, and MPI_Finalize then hangs. */
void *ucp_disconnect_nb(void *endpoint) {
    (void)endpoint;
    return NULL;
}
