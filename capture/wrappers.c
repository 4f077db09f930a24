/* The MPI functions that this library stands in for.
 *
 * Each is wrapped under both its names. Fortran's bindings (mpif.h, `use mpi` and `use mpi_f08`) convert their
 * handles and then call the C function, many of them by its PMPI name. So a PMPI call counts if it comes from
 * those bindings, and otherwise passes unseen, as its caller meant it to.
 */
#include "capture.h"

#include <dlfcn.h>
#include <link.h>

#define PARAMETERS word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k, word l, word m
typedef int (*function)(PARAMETERS);
typedef void (*handler)(const struct visit *);

/* Whether this thread is within a wrapped function, whose own MPI calls are not the application's. */
static __thread int inside;

/* The code of the libraries that hold Fortran's bindings. */
static const char *const BINDINGS[] = {"pmpi_init_", "pmpi_init_f08_", "pmpir_init_f08_"};
enum { BINDING_COUNT = sizeof BINDINGS / sizeof *BINDINGS };
static struct segment { uintptr_t start, length; } fortran[BINDING_COUNT];

static int widen_to_segment(struct dl_phdr_info *object, size_t size, void *found) {
    struct segment *segment = found;
    (void)size;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; part++) {
        uintptr_t start = object->dlpi_addr + part->p_vaddr;
        if (part->p_type == PT_LOAD && segment->start - start < part->p_memsz) {
            *segment = (struct segment){start, part->p_memsz};
            return 1;
        }
    }
    return 0;
}

static int is_fortran(const void *caller) {
    int found = 0;
    for (int at = 0; at < BINDING_COUNT; at++) found |= (uintptr_t)caller - fortran[at].start < fortran[at].length;
    return found;
}

static void after_init(const struct visit *visit) {
    for (int at = 0; at < BINDING_COUNT; at++) {
        fortran[at].start = (uintptr_t)dlsym(RTLD_DEFAULT, BINDINGS[at]);
        if (fortran[at].start) dl_iterate_phdr(widen_to_segment, &fortran[at]);
    }
    if (visit->status == MPI_SUCCESS) session_start();
}

static void before_finalize(const struct visit *visit) { (void)visit, session_finish(); }
static void before_abort(const struct visit *visit) { (void)visit, log_flush(); }

static int pass(function *next, const char *symbol, handler note, const word *a, const void *caller) {
    function real = __atomic_load_n(next, __ATOMIC_RELAXED);
    if (!real) {
        *(void **)&real = dlsym(RTLD_NEXT, symbol);
        if (!real) return MPI_ERR_INTERN;
        __atomic_store_n(next, real, __ATOMIC_RELAXED);
    }
    int before = note == before_finalize || note == before_abort, profiling = symbol[0] == 'P';
    int seen = !inside && (note == after_init || before || (capturing && (!profiling || is_fortran(caller))));
    if (!seen) return real(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12]);
    struct visit visit = {.name = symbol + profiling, .arguments = a};
    inside = 1;
    if (before) note(&visit);
    visit.enter = now();
    visit.status = real(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12]);
    visit.exit = now();
    if (!before) note(&visit);
    inside = 0;
    return visit.status;
}

#define DEFINE(symbol, note)                                                                                    \
    __attribute__((visibility("default"))) int wrap_##symbol(PARAMETERS) __asm__(#symbol);                      \
    int wrap_##symbol(PARAMETERS) {                                                                             \
        static function next;                                                                                   \
        const word arguments[MOST_ARGUMENTS] = {a, b, c, d, e, f, g, h, i, j, k, l, m};                         \
        return pass(&next, #symbol, note, arguments, __builtin_return_address(0));                              \
    }
#define WRAP(name, note) DEFINE(MPI_##name, note) DEFINE(PMPI_##name, note)
#if MPI_VERSION >= 4
#define SINCE_4(name, note) WRAP(name, note)
#else
#define SINCE_4(name, note)
#endif
/* With its large-count form. */
#define WRAP_BOTH(name, note) WRAP(name, note) SINCE_4(name##_c, note)

WRAP(Init, after_init) WRAP(Init_thread, after_init) WRAP(Finalize, before_finalize) WRAP(Abort, before_abort)

static void alltoallv(const struct visit *visit) { on_alltoallv(visit, 0); }
static void alltoall(const struct visit *visit) { on_alltoall(visit, 0); }
WRAP(Alltoallv, alltoallv) WRAP(Alltoall, alltoall)
#if MPI_VERSION >= 4
static void large_alltoallv(const struct visit *visit) { on_alltoallv(visit, 1); }
static void large_alltoall(const struct visit *visit) { on_alltoall(visit, 1); }
WRAP(Alltoallv_c, large_alltoallv) WRAP(Alltoall_c, large_alltoall)
#endif

/* Collectives that no member leaves before all have entered, with the place of their communicator. */
#define HOLDING(wrap, name, op, comm_at) \
    static void hold_##name(const struct visit *visit) { on_holding(visit, op, comm_at); } wrap(name, hold_##name)
HOLDING(WRAP, Barrier, BARRIER, 0)
HOLDING(WRAP_BOTH, Allreduce, ALLREDUCE, 5)
HOLDING(WRAP_BOTH, Reduce_scatter, ALLREDUCE, 5)
HOLDING(WRAP_BOTH, Reduce_scatter_block, ALLREDUCE, 5)
HOLDING(WRAP_BOTH, Allgather, ALLREDUCE, 6)
HOLDING(WRAP_BOTH, Allgatherv, ALLREDUCE, 7)

/* Makers of communicators, with the place of the new one. Duplicates are seen by their attribute. */
#define MAKER(name, child_at)                                                                                   \
    static void made_by_##name(const struct visit *visit) {                                                     \
        const word *a = visit->arguments;                                                                       \
        if (visit->status == MPI_SUCCESS) comm_derived((MPI_Comm)a[0], *(MPI_Comm *)a[child_at]);               \
        on_other(visit);                                                                                        \
    }                                                                                                           \
    WRAP(name, made_by_##name)
MAKER(Comm_create, 2) MAKER(Comm_split, 3) MAKER(Comm_split_type, 4) MAKER(Cart_create, 5) MAKER(Cart_sub, 2)
MAKER(Graph_create, 5) MAKER(Dist_graph_create, 8) MAKER(Dist_graph_create_adjacent, 9)

/* Calls that cannot be replayed. They are counted. */
#define SKIP(name) WRAP_BOTH(name, on_skipped)
SKIP(Alltoallw) SKIP(Ialltoall) SKIP(Ialltoallv) SKIP(Ialltoallw) SKIP(Iallreduce) WRAP(Ibarrier, on_skipped)
SKIP(Iallgather) SKIP(Iallgatherv) SKIP(Ireduce_scatter) SKIP(Ireduce_scatter_block)
SKIP(Neighbor_alltoall) SKIP(Neighbor_alltoallv) SKIP(Neighbor_alltoallw)
SKIP(Ineighbor_alltoall) SKIP(Ineighbor_alltoallv) SKIP(Ineighbor_alltoallw)
#if MPI_VERSION >= 4
SKIP(Alltoall_init) SKIP(Alltoallv_init) SKIP(Alltoallw_init)
#endif

/* Other calls that may take long. Their time is not compute. */
#define TIME(name) WRAP(name, on_other)
#define TIME_BOTH(name) WRAP_BOTH(name, on_other)
TIME_BOTH(Send) TIME_BOTH(Ssend) TIME_BOTH(Bsend) TIME_BOTH(Rsend) TIME_BOTH(Recv) TIME_BOTH(Mrecv)
TIME_BOTH(Isend) TIME_BOTH(Issend) TIME_BOTH(Ibsend) TIME_BOTH(Irsend) TIME_BOTH(Irecv) TIME_BOTH(Imrecv)
TIME_BOTH(Sendrecv) TIME_BOTH(Sendrecv_replace) TIME(Probe) TIME(Iprobe) TIME(Mprobe) TIME(Improbe)
TIME(Start) TIME(Startall) TIME(Wait) TIME(Waitall) TIME(Waitany) TIME(Waitsome)
TIME(Test) TIME(Testall) TIME(Testany) TIME(Testsome)
TIME_BOTH(Bcast) TIME_BOTH(Reduce) TIME_BOTH(Gather) TIME_BOTH(Gatherv) TIME_BOTH(Scatter) TIME_BOTH(Scatterv)
TIME_BOTH(Scan) TIME_BOTH(Exscan) TIME_BOTH(Neighbor_allgather) TIME_BOTH(Neighbor_allgatherv)
TIME_BOTH(Ibcast) TIME_BOTH(Ireduce) TIME_BOTH(Igather) TIME_BOTH(Igatherv) TIME_BOTH(Iscatter) TIME_BOTH(Iscatterv)
TIME(Comm_dup) TIME(Comm_dup_with_info) TIME(Comm_create_group) TIME(Comm_free) TIME(Intercomm_create) TIME(Intercomm_merge)
TIME_BOTH(Put) TIME_BOTH(Get) TIME_BOTH(Accumulate) TIME_BOTH(Get_accumulate) TIME(Fetch_and_op) TIME(Compare_and_swap)
TIME_BOTH(Win_create) TIME_BOTH(Win_allocate) TIME_BOTH(Win_allocate_shared) TIME(Win_free) TIME(Win_fence)
TIME(Win_start) TIME(Win_complete) TIME(Win_post) TIME(Win_wait) TIME(Win_lock) TIME(Win_unlock)
TIME(Win_lock_all) TIME(Win_unlock_all) TIME(Win_flush) TIME(Win_flush_all) TIME(Win_flush_local)
TIME(File_open) TIME(File_close) TIME(File_sync) TIME(File_set_view) TIME(File_set_size)
TIME_BOTH(File_read) TIME_BOTH(File_read_at) TIME_BOTH(File_read_all) TIME_BOTH(File_read_at_all)
TIME_BOTH(File_write) TIME_BOTH(File_write_at) TIME_BOTH(File_write_all) TIME_BOTH(File_write_at_all)
