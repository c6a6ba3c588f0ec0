#include "emulator/watch/supervisor.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "emulator/text/text.hpp"
#include "emulator/trace/anomalies.hpp"
#include "emulator/watch/summary.hpp"
#include "emulator/watch/watchdog.hpp"

namespace weft::watch {
namespace {

// Killing this process kills the child, as if the two were one. -1 if it cannot be started.
pid_t start_child(const std::function<int()>& work) {
  const pid_t parent = getpid(), child = fork();
  if (child != 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  _exit(getppid() == parent ? work() : 1);
}

// In a process of its own, no trouble with a trace can harm the job or change its status.
pid_t start_reading(const char* what, const std::function<void()>& work) {
  return start_child([&] {
    unsetenv("DEBUGINFOD_URLS");
    try {
      work();
      return 0;
    } catch (const std::exception& error) {
      if (what != nullptr) say(fmt::format("{}: {}", what, error.what()));
      return 1;
    }
  });
}

class Supervisor {
 public:
  Supervisor(const Job& job, const Supervision& wishes) : job_(job) {
    void* shared =
        mmap(nullptr, sizeof(Watch), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) throw std::bad_alloc();
    watch_ = new (shared) Watch{std::chrono::nanoseconds(wishes.hang_after.value_or(0))};
    watch_->next_look = wishes.hang_after ? Clock::now() + watch_->limit : Clock::time_point::max();
  }

  // Returns the status from wait.
  int run_command(const std::function<int()>& become) {
    sigset_t before;
    sigfillset(&all_);
    sigprocmask(SIG_BLOCK, &all_, &before);
    const auto of_children = std::signal(SIGCHLD, SIG_DFL);
    command_ = start_child([&] {
      std::signal(SIGCHLD, of_children);
      sigprocmask(SIG_SETMASK, &before, nullptr);
      return become();
    });
    if (command_ < 0) throw Refusal("cannot start the command: {}", std::strerror(errno));
    int status = 0;
    while (waitpid(command_, &status, WNOHANG) == 0) {
      keep_watch();
      pass_on(await_signal(reader_ > 0 ? Clock::time_point::max() : watch_->next_look));
    }
    if (reader_ > 0 && !watch_->has_ended_job) kill(reader_, SIGKILL);
    if (reader_ > 0) waitpid(reader_, nullptr, 0);
    return status;
  }

  bool has_ended_job() const { return watch_->has_ended_job; }

  // A signal that was meant for the command may still be pending, and must not cut this short.
  void run_summary(bool has_failed) {
    while (await_signal(Clock::now()).si_signo != 0) {
    }
    const pid_t reader = start_reading("There is no summary", [&] { summarise(job_, has_failed); });
    while (reader > 0 && waitpid(reader, nullptr, WNOHANG) == 0) {
      const int signal = await_signal(Clock::time_point::max()).si_signo;
      if (signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT)
        kill(reader, SIGKILL);
    }
  }

 private:
  // Its number is 0 if none has come by then.
  siginfo_t await_signal(Clock::time_point until) const {
    using std::chrono::nanoseconds;
    const auto left =
        std::clamp<nanoseconds>(until - Clock::now(), {}, std::chrono::hours(1)).count();
    const timespec timeout{left / 1'000'000'000, left % 1'000'000'000};
    siginfo_t cause{};
    return sigtimedwait(&all_, &cause, &timeout) > 0 ? cause : siginfo_t{};
  }

  // A terminal's signals reach the command by themselves, except its hang-up of a session's leader.
  void pass_on(const siginfo_t& cause) const {
    const int signal = cause.si_signo;
    if (signal == 0 || signal == SIGCHLD || signal == SIGPIPE) return;
    const bool is_terminals = cause.si_code == SI_KERNEL && signal != SIGALRM &&
                              signal != SIGXCPU &&
                              ((signal != SIGHUP && signal != SIGCONT) || getsid(0) != getpid());
    if (!is_terminals) kill(command_, signal);
    if (signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU) raise(SIGSTOP);
  }

  void keep_watch() {
    // A launcher can hang after its ranks are gone.
    constexpr std::chrono::seconds time_to_tidy_up{5};
    if (int status = 0; reader_ > 0 && waitpid(reader_, &status, WNOHANG) != 0) {
      reader_ = 0;
      failed_looks_ = status != 0 ? failed_looks_ + 1 : 0;
      if (status != 0)
        watch_->next_look = Clock::now() + std::min<Clock::duration>(
                                               watch_->limit, std::chrono::seconds(failed_looks_));
      if (watch_->has_ended_job) watch_->next_look = Clock::now() + time_to_tidy_up;
    }
    if (reader_ > 0 || Clock::now() < watch_->next_look) return;
    watch_->next_look = Clock::now() + watch_->limit;
    if (watch_->has_ended_job) {
      kill(command_, SIGKILL);
      return;
    }
    // A job that is just starting may have nothing to read yet.
    reader_ = start_reading(failed_looks_ == 2 ? "The watchdog cannot read the trace" : nullptr,
                            [&] { look(job_, command_, *watch_); });
  }

  const Job& job_;
  Watch* watch_;
  sigset_t all_{};
  pid_t command_ = 0, reader_ = 0;
  int failed_looks_ = 0;
};

int end_as(int status) {
  if (!WIFSIGNALED(status)) return WEXITSTATUS(status);
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  const int signal = WTERMSIG(status);
  std::signal(signal, SIG_DFL);
  sigset_t own;
  sigemptyset(&own);
  sigaddset(&own, signal);
  raise(signal);
  sigprocmask(SIG_UNBLOCK, &own, nullptr);
  return 128 + signal;
}

}  // namespace

int supervise(const Job& job, const Supervision& wishes, const std::function<int()>& become) {
  Supervisor supervisor(job, wishes);
  const int status = supervisor.run_command(become);
  if (supervisor.has_ended_job()) return deadlocked;
  if (wishes.has_summary) supervisor.run_summary(status != 0);
  return end_as(status);
}

}  // namespace weft::watch
