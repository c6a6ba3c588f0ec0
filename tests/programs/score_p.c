/* Writes an OTF2 archive of two ranks in Score-P's manner. A tick is a microsecond. */
#include <otf2/otf2.h>

enum {
  MAIN,
  SWAP,
  INIT,
  FINALIZE,
  ISEND,
  IRECV,
  WAITALL,
  CANCEL,
  IALLREDUCE,
  CREATE,
  PUT,
  FENCE,
  POST,
  START,
  COMPLETE,
  WAIT,
  PARALLEL,
  BARRIER,
  REGIONS
};
static const char* names[] = {"int main()",
                              "void halo::swap()",
                              "MPI_Init",
                              "MPI_Finalize",
                              "MPI_Isend",
                              "MPI_Irecv",
                              "MPI_Waitall",
                              "MPI_Cancel",
                              "MPI_Iallreduce",
                              "MPI_Win_create",
                              "MPI_Put",
                              "MPI_Win_fence",
                              "MPI_Win_post",
                              "MPI_Win_start",
                              "MPI_Win_complete",
                              "MPI_Win_wait",
                              "!$omp parallel @halo.cpp:7",
                              "!$omp implicit barrier @halo.cpp:9"};
enum { WORLD, REVERSED, TEAM };
enum { LOCATIONS, ALL, BACKWARDS, ONLY_0, ONLY_1, THREADS, BOTH_THREADS };
enum { AHEAD = 5000 }; /* Rank 1's clock. */

static OTF2_EvtWriter* out;
static OTF2_GlobalDefWriter* definitions;
static uint64_t offset;

#define AT(time, Kind, ...) OTF2_EvtWriter_##Kind(out, NULL, offset + (time), ##__VA_ARGS__)
#define CALL(region, entry, exit, ...) \
  AT(entry, Enter, region), ##__VA_ARGS__, AT(exit, Leave, region)
#define DEFINE(Kind, ...) OTF2_GlobalDefWriter_Write##Kind(definitions, __VA_ARGS__)

static OTF2_StringRef text(const char* words) {
  static OTF2_StringRef count;
  DEFINE(String, count, words);
  return count++;
}

/* On REVERSED, each rank's own number is its partner's. The first request's number is used twice.
 */
static void messages(int me) {
  AT(100, Enter, SWAP);
  if (me == 0) {
    CALL(IRECV, 100, 101, AT(100, MpiIrecvRequest, 1));
    CALL(IRECV, 102, 103, AT(102, MpiIrecvRequest, 2));
    CALL(CANCEL, 104, 105);
    OTF2_AttributeList* line = OTF2_AttributeList_New();
    OTF2_AttributeList_AddSourceCodeLocationRef(line, 0, 0);
    OTF2_EvtWriter_Enter(out, line, 110, WAITALL);
    AT(420, MpiIrecv, 0, REVERSED, 7, 8, 1);
    AT(420, MpiRequestCancelled, 2);
    AT(420, Leave, WAITALL);
    CALL(IRECV, 430, 431, AT(430, MpiIrecvRequest, 1));
    CALL(WAITALL, 440, 450, AT(450, MpiIrecv, 1, WORLD, 9, 16, 1));
  } else {
    CALL(ISEND, 410, 411, AT(410, MpiIsend, 1, REVERSED, 7, 8, 1));
    CALL(ISEND, 412, 413, AT(412, MpiIsend, 0, WORLD, 9, 16, 2));
    CALL(WAITALL, 414, 415, AT(415, MpiIsendComplete, 1), AT(415, MpiIsendComplete, 2));
  }
  AT(460, Leave, SWAP);
  const int start = 500 + 201 * me;
  CALL(IALLREDUCE, start, start + 1, AT(start, NonBlockingCollectiveRequest, 3));
  CALL(WAITALL, start + 1, 710,
       AT(710, NonBlockingCollectiveComplete, OTF2_COLLECTIVE_OP_ALLREDUCE, WORLD,
          OTF2_COLLECTIVE_ROOT_NONE, 8, 8, 3));
}

static void window(int me) {
  const int level = OTF2_RMA_SYNC_LEVEL_PROCESS;
  CALL(CREATE, 800 + 50 * me, 860, AT(860, RmaCollectiveBegin), AT(860, RmaWinCreate, 0),
       AT(860, RmaCollectiveEnd, OTF2_COLLECTIVE_OP_CREATE_HANDLE, level, 0, -1, 0, 0));
  CALL(FENCE, 900 + 70 * me, 980, AT(980, RmaCollectiveBegin),
       AT(980, RmaCollectiveEnd, OTF2_COLLECTIVE_OP_BARRIER, level, 0, -1, 0, 0));
  if (me == 0) {
    CALL(START, 1000, 1095, AT(1095, RmaGroupSync, 0, 0, ONLY_1));
    CALL(PUT, 1100, 1101, AT(1100, RmaPut, 0, 0, 40, 1));
    CALL(COMPLETE, 1110, 1111, AT(1111, RmaGroupSync, level, 0, ONLY_1));
  } else {
    CALL(POST, 1090, 1091, AT(1091, RmaGroupSync, 0, 0, ONLY_0));
    CALL(WAIT, 1120, 1121, AT(1121, RmaGroupSync, level, 0, ONLY_0));
  }
}

static void team_member(int done) {
  AT(1201, ThreadTeamBegin, TEAM);
  CALL(PARALLEL, 1201, 1702, AT(done, Enter, BARRIER), AT(1701, Leave, BARRIER));
  AT(1702, ThreadTeamEnd, TEAM);
}

static void rank(int me) {
  AT(0, Enter, MAIN);
  CALL(INIT, 1 + me, 10, AT(10, MpiCollectiveBegin),
       AT(10, MpiCollectiveEnd, OTF2_COLLECTIVE_OP_CREATE_HANDLE, WORLD, -1, 0, 0));
  messages(me);
  window(me);
  if (me == 0) {
    AT(1200, ThreadFork, OTF2_PARADIGM_OPENMP, 2);
    team_member(1300);
    AT(1703, ThreadJoin, OTF2_PARADIGM_OPENMP);
  }
  CALL(FINALIZE, 1800, 1810);
  AT(1820, Leave, MAIN);
}

static void define_regions(OTF2_StringRef none) {
  const OTF2_StringRef file = text("/src/halo.cpp");
  for (int id = 0; id < REGIONS; ++id) {
    const OTF2_StringRef name = text(names[id]);
    DEFINE(Region, id, name, id <= SWAP ? text(id == MAIN ? "main" : "_ZN4halo4swapEv") : name,
           none,
           id == PARALLEL  ? OTF2_REGION_ROLE_PARALLEL
           : id == BARRIER ? OTF2_REGION_ROLE_IMPLICIT_BARRIER
                           : OTF2_REGION_ROLE_FUNCTION,
           id <= SWAP      ? OTF2_PARADIGM_COMPILER
           : id < PARALLEL ? OTF2_PARADIGM_MPI
                           : OTF2_PARADIGM_OPENMP,
           0, file, 1, 99);
  }
  DEFINE(Attribute, 0, none, none, OTF2_TYPE_SOURCE_CODE_LOCATION);
  DEFINE(SourceCodeLocation, 0, file, 42);
}

static void define(const uint64_t* events) {
  DEFINE(ClockProperties, 1000000, 0, 2000, OTF2_UNDEFINED_TIMESTAMP);
  const OTF2_StringRef none = text("");
  for (int id = 0; id < 2; ++id) {
    DEFINE(SystemTreeNode, id, text(id == 0 ? "alpha" : "beta"), none, -1);
    DEFINE(LocationGroup, id, none, OTF2_LOCATION_GROUP_TYPE_PROCESS, id, -1);
  }
  for (int id = 0; id < 4; ++id)
    DEFINE(Location, id, none,
           id < 3 ? OTF2_LOCATION_TYPE_CPU_THREAD : OTF2_LOCATION_TYPE_ACCELERATOR_STREAM,
           events[id], id % 2);
  define_regions(none);
  const uint64_t members[] = {0, 1, 0, 2};
  const int group = OTF2_GROUP_TYPE_COMM_GROUP, all = OTF2_GROUP_TYPE_COMM_LOCATIONS;
  DEFINE(Group, LOCATIONS, none, all, OTF2_PARADIGM_MPI, 0, 2, members);
  DEFINE(Group, ALL, none, group, OTF2_PARADIGM_MPI, 0, 2, members);
  DEFINE(Group, BACKWARDS, none, group, OTF2_PARADIGM_MPI, 0, 2, members + 1);
  DEFINE(Group, ONLY_0, none, group, OTF2_PARADIGM_MPI, 0, 1, members);
  DEFINE(Group, ONLY_1, none, group, OTF2_PARADIGM_MPI, 0, 1, members + 1);
  DEFINE(Group, THREADS, none, all, OTF2_PARADIGM_OPENMP, 0, 2, members + 2);
  DEFINE(Group, BOTH_THREADS, none, group, OTF2_PARADIGM_OPENMP, 0, 2, members);
  DEFINE(Comm, WORLD, text("MPI_COMM_WORLD"), ALL, -1, 0);
  DEFINE(Comm, REVERSED, none, BACKWARDS, WORLD, 0);
  DEFINE(Comm, TEAM, none, BOTH_THREADS, -1, 0);
  DEFINE(RmaWin, 0, none, REVERSED, 0);
}

static OTF2_FlushType always(void* data, OTF2_FileType type, OTF2_LocationRef id, void* caller,
                             bool last) {
  return OTF2_FLUSH;
}

int main(int argc, char** argv) {
  static const OTF2_FlushCallbacks flushing = {always, NULL};
  OTF2_Archive* archive = OTF2_Archive_Open(argv[1], "traces", OTF2_FILEMODE_WRITE, 1 << 20,
                                            1 << 20, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
  OTF2_Archive_SetFlushCallbacks(archive, &flushing, NULL);
  OTF2_Archive_SetSerialCollectiveCallbacks(archive);
  OTF2_Archive_OpenEvtFiles(archive);
  OTF2_Archive_OpenDefFiles(archive);
  uint64_t events[4];
  for (int id = 0; id < 4; ++id) {
    out = OTF2_Archive_GetEvtWriter(archive, id);
    offset = id == 1 ? AHEAD : 0;
    if (id < 2) rank(id);
    if (id == 2) team_member(1700);
    OTF2_EvtWriter_GetNumberOfEvents(out, &events[id]);
    OTF2_Archive_CloseEvtWriter(archive, out);
    OTF2_DefWriter* own = OTF2_Archive_GetDefWriter(archive, id);
    for (int time = 0; time <= 2000; time += 2000)
      OTF2_DefWriter_WriteClockOffset(own, offset + time, -(int64_t)offset, 0);
    OTF2_Archive_CloseDefWriter(archive, own);
  }
  OTF2_Archive_CloseEvtFiles(archive);
  OTF2_Archive_CloseDefFiles(archive);
  definitions = OTF2_Archive_GetGlobalDefWriter(archive);
  define(events);
  return OTF2_Archive_Close(archive) != OTF2_SUCCESS;
}
