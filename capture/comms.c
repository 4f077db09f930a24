/* Communicators. What is known of one hangs on it as an attribute, so it goes when the handle is freed.
 *
 * Its lineage is a hash of its parent's and of how many children that had before. Making a child is collective,
 * so all members agree with no message. With the members, it tells apart communicators that threads use at once.
 */
#include "capture.h"

#include <stdlib.h>

static int key;
static uint64_t numbered;

uint64_t mix(uint64_t state, uint64_t value) {
    uint64_t x = (state ^ value) * 0x9e3779b97f4a7c15u + 1;
    return x ^ x >> 29;
}

static struct comm *new_comm(uint64_t lineage) {
    struct comm *comm = calloc(1, sizeof *comm);
    if (comm) comm->lineage = lineage;
    return comm;
}

static uint64_t next_child(struct comm *parent) {
    return mix(mix(parent->lineage, 0), ++parent->children);
}

static int on_duplicate(MPI_Comm handle, int keyval, void *extra, void *parent, void *child, int *copied) {
    (void)handle, (void)keyval, (void)extra;
    *copied = (*(struct comm **)child = new_comm(next_child(parent))) != NULL;
    return MPI_SUCCESS;
}

static int on_free(MPI_Comm handle, int keyval, void *comm, void *extra) {
    (void)handle, (void)keyval, (void)extra;
    free(comm);
    return MPI_SUCCESS;
}

static struct comm *attach(MPI_Comm handle, uint64_t lineage) {
    struct comm *comm = new_comm(lineage);
    if (comm) PMPI_Comm_set_attr(handle, key, comm);
    return comm;
}

static struct comm *find(MPI_Comm handle) {
    struct comm *comm;
    int found;
    PMPI_Comm_get_attr(handle, key, &comm, &found);
    return found ? comm : attach(handle, 0);
}

void comms_start(void) {
    PMPI_Comm_create_keyval(on_duplicate, on_free, &key, NULL);
    attach(MPI_COMM_WORLD, 1);
}

void comm_derived(MPI_Comm parent, MPI_Comm child) {
    struct comm *known = find(parent);
    uint64_t lineage = known ? next_child(known) : 0;
    if (child != MPI_COMM_NULL) attach(child, lineage);
}

/* The length of the stretch of evenly spaced ranks that starts at `at`. */
static int stretch(const int *ranks, int size, int at) {
    int end = at + 1;
    while (end < size && ranks[end] - ranks[end - 1] == ranks[at + 1] - ranks[at]) end++;
    return end - at;
}

/* Logs the world ranks of the members, as stretches of first, step and length. False if they have none. */
static int describe(MPI_Comm handle, struct comm *comm) {
    int size = comm->size, *members = calloc(2 * (size_t)size, sizeof(int));
    if (!members) return 0;
    int *ranks = members + size, in_world = 1;
    MPI_Group group, world;
    for (int at = 0; at < size; at++) members[at] = at;
    PMPI_Comm_group(handle, &group);
    PMPI_Comm_group(MPI_COMM_WORLD, &world);
    PMPI_Group_translate_ranks(group, size, members, world, ranks);
    PMPI_Group_free(&group);
    PMPI_Group_free(&world);
    for (int at = 0; at < size; at++) in_world &= ranks[at] != MPI_UNDEFINED;
    if (in_world) {
        size_t stretches = 0;
        for (int at = 0; at < size; at += stretch(ranks, size, at)) stretches++;
        log_begin(COMM, 1 + 3 * stretches);
        comm->number = ++numbered;
        log_word(comm->lineage);
        for (int at = 0, length; at < size; at += length) {
            length = stretch(ranks, size, at);
            log_word((uint64_t)ranks[at]);
            log_word(length > 1 ? (uint64_t)(int64_t)(ranks[at + 1] - ranks[at]) : 0);
            log_word((uint64_t)length);
        }
        log_end();
    }
    free(members);
    return in_world;
}

/* The communicator of a call, or NULL if it reaches beyond one group of this job. */
struct comm *comm_for_call(MPI_Comm handle) {
    struct comm *comm = find(handle);
    if (comm && !comm->size) {
        PMPI_Comm_size(handle, &comm->size);
        PMPI_Comm_test_inter(handle, &comm->is_inter);
        comm->is_inter = comm->is_inter || !describe(handle, comm);
    }
    return comm && !comm->is_inter ? comm : NULL;
}
