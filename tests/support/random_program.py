"""Writes a random MPI program that is right, with one wrong form for each of its calls.

Its operations have one order on all ranks, so it needs no buffering. Each rank's call has a line of
its own. The program's argument is the number of the line that takes its wrong form, or 0.
"""
import random

RANKS = 3
HEAD = """#include <mpi.h>
#include <stdlib.h>
static double a[256], b[256];
int main(int argc, char** argv) {
  int me, lengths[] = {1, 1}, twos[] = {2, 2, 2}, places[] = {0, 8, 16};
  MPI_Aint offsets[] = {0, 8};
  MPI_Datatype column, record, types[] = {MPI_DOUBLE, MPI_INT};
  MPI_Comm all = MPI_COMM_WORLD;
  MPI_Request request;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(all, &me);
  MPI_Type_vector(2, 1, 3, MPI_INT, &column);
  MPI_Type_create_struct(2, lengths, offsets, types, &record);
  MPI_Type_commit(&column);
  MPI_Type_commit(&record);
  const int wrong = atoi(argv[1]);
"""
TAIL = """  MPI_Type_free(&column);
  MPI_Type_free(&record);
  return MPI_Finalize();
}
"""
# Counts and types with one signature.
SPELLINGS = [
    [(4, "MPI_INT"), (2, "column"), (2, "MPI_2INT")],
    [(2, "record"), (2, "MPI_DOUBLE_INT")],
    [(3, "MPI_DOUBLE")],
]
COLLECTIVES = [
    "MPI_Bcast(a, {count}, {type}, {root}, all)",
    "MPI_Gather(a, {count}, {type}, b, {other}, {root}, all)",
    "MPI_Scatter(a, {other}, b, {count}, {type}, {root}, all)",
    "MPI_Alltoall(a, {count}, {type}, b, {other}, all)",
    "MPI_Reduce(a, b, {items}, {item}, {operator}, {root}, all)",
    "MPI_Allreduce(a, b, {items}, {item}, {operator}, all)",
    "MPI_Allgatherv(a, {items}, {item}, b, twos, places, MPI_INT, all)",
]
WAIT = ", {wait}"


class RandomProgram:
    def __init__(self, seed, operations):
        self.random = random.Random(seed)
        self.lines = HEAD.splitlines()
        self.faults = {}  # By line: the argument that is wrong.
        for tag in range(operations):
            if self.random.random() < 0.5:
                self.add_message(tag)
            else:
                self.add_collective()
        self.text = "\n".join(self.lines) + "\n" + TAIL

    def add(self, rank, form, right, wrong):
        fault = self.random.choice([name for name in wrong if f"{{{name}}}" in form])
        forms = form.format(**{**right, fault: wrong[fault]}), form.format(**right)
        self.lines.append(f"  if (me == {rank}) wrong == __LINE__ ? ({forms[0]}) : ({forms[1]});")
        self.faults[len(self.lines)] = fault

    def add_message(self, tag):
        ends = self.random.sample(range(RANKS), RANKS)
        spellings = self.random.choice(SPELLINGS)
        sends = ["MPI_Send(a, {})", "MPI_Ssend(a, {})", "MPI_Isend(a, {}, &request)" + WAIT]
        receives = ["MPI_Recv(b, {}, MPI_STATUS_IGNORE)", "MPI_Irecv(b, {}, &request)" + WAIT]
        for rank, peer, forms, change in (*ends[:2], sends, 1), (*ends[1::-1], receives, -1):
            count, kind = self.random.choice(spellings)
            form = self.random.choice(forms).replace("{}", "{count}, {type}, {peer}, {tag}, all")
            wait = "MPI_Wait(&request, MPI_STATUS_IGNORE)"
            right = {"count": count, "type": kind, "peer": peer, "tag": tag, "wait": wait}
            peer = self.random.choice([ends[2], RANKS])
            wrong = {"count": count + change, "type": "MPI_FLOAT", "peer": peer, "tag": 999}
            self.add(rank, form, right, {**wrong, "wait": 0})

    def add_collective(self):
        form, spellings = self.random.choice(COLLECTIVES), self.random.choice(SPELLINGS)
        root = self.random.randrange(RANKS)
        for rank in range(RANKS):
            count, kind = self.random.choice(spellings)
            right = {"count": count, "type": kind, "root": root, "operator": "MPI_SUM"}
            right.update(items=2, item="MPI_INT", other="{}, {}".format(*spellings[0]))
            wrong = {"count": count - 1, "type": "MPI_FLOAT", "root": (root + 1) % RANKS}
            wrong.update(items=1, item="MPI_FLOAT", operator="MPI_MAX")
            self.add(rank, form, right, wrong)
