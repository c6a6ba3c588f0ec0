#include "emulator/analysis/picture/codes.hpp"

#include "emulator/analysis/report/report_losses.hpp"
#include "emulator/analysis/report/stretch_names.hpp"
#include "emulator/timeline/code_names.hpp"

namespace weft {
namespace {

// The report's labels, by the names that activities have and by their regions. The picture's pass
// has numbers of its own.
using Labels = std::map<std::pair<std::string, std::string>, std::string>;

Labels labels_of(const Report& report) {
  const auto end = [&](int32_t call, const char* otherwise) {
    return call >= 0 ? describe(report.sites[call]) : otherwise;
  };
  Labels labels;
  for (const Stretch& own : report.stretches) {
    std::string name = own.kind == "io" ? own.file_call : end(own.call, "end");
    if (own.kind == "compute" || own.kind == "paused")
      name.insert(0, end(own.from_call, "start") + " .. ");
    labels.try_emplace({own.kind + name, own.region}, label_of(report, own));
  }
  return labels;
}

PictureCode code_of_stretch(const Activity& activity, const Outline& outline,
                            const Labels& labels) {
  const Point to = activity.to;
  PictureCode code{.kind = std::string(name_of(activity.kind)),
                   .name = activity.kind == Activity::Kind::io ? file_site_at(outline, to).name
                                                               : name_of(activity, outline),
                   .region = outline.labels[activity.region]};
  auto label = labels.find({code.kind + code.name, code.region});
  if (label == labels.end()) label = labels.find({code.kind + code.name, other_regions});
  code.label = label != labels.end() ? label->second : code.name;
  if (activity.kind != Activity::Kind::call || !is_mpi(to.function)) return code;
  const mpi::FunctionSpec& spec = mpi::spec_of(to.function);
  code.call = spec.name();
  code.family = mpi::spec_of(spec.family).name;
  code.family_title = mpi::spec_of(spec.family).title;
  code.is_at_bound = mpi::starts_mpi(to.function) || to.function == mpi::Function::MPI_Finalize_;
  return code;
}

}  // namespace

int32_t PictureCodes::code_of(Kind kind, uint32_t id) {
  int32_t& number = grown(numbers_[static_cast<size_t>(kind)], id);
  if (number == 0) {
    codes_.push_back({kind, id});
    number = static_cast<int32_t>(codes_.size());
  }
  return number - 1;
}

void PictureCodes::thin(Code& code) {
  if (code.extras.size() <= max_of_one_) return;
  const auto last = code.extras.begin() + static_cast<ptrdiff_t>(max_of_one_);
  std::ranges::nth_element(code.extras, last, {}, [](const Extra& own) {
    return std::tuple(-own.length, own.begin, own.row);
  });
  code.shortest = last->length + 1;
  extras_ -= code.extras.end() - last;
  code.extras.erase(last, code.extras.end());
}

void PictureCodes::add_extra(const Extra& extra) {
  Code& code = codes_[extra.code];
  ++code.count;
  if (extra.length < code.shortest) return;
  code.extras.push_back(extra);
  ++extras_;
  if (code.extras.size() > 2 * max_of_one_) thin(code);
  while (extras_ > 2 * max_extras_ && max_of_one_ > 1) {
    max_of_one_ /= 2;
    for (Code& own : codes_) thin(own);
  }
}

void PictureCodes::finish(const Outline& outline, const Report& report, PictureData& picture) {
  const Labels labels = labels_of(report);
  picture.call_paths.emplace_back();
  absl::flat_hash_map<const Site*, int32_t> paths;
  const auto with_path = [&](PictureCode code, const Site& site) {
    const auto [path, is_new] = paths.try_emplace(&site, picture.call_paths.size());
    if (is_new) picture.call_paths.push_back(call_path_of(site));
    code.call_path = path->second;
    return code;
  };
  const auto describe_code = [&](Kind kind, uint32_t id) -> PictureCode {
    switch (kind) {
      case Kind::stretch:
        return with_path(code_of_stretch(outline[ActivityId{id}], outline, labels),
                         outline.sites[outline[ActivityId{id}].to.site]);
      case Kind::region:
        return {"region", outline.labels[LabelId{id}]};
      case Kind::parallel:
        return {"parallel", outline.sites[SiteId{id}].place};
      case Kind::file:
        return {"file", outline.files[FileId{id}]};
      case Kind::sample:
        return with_path({"sample", sampled_function(outline.stacks[StackId{id}])},
                         outline.stacks[StackId{id}]);
      default:
        return {"step", "time step"};
    }
  };
  std::vector<Extra> all;
  for (Code& code : codes_) {
    if (code.shortest > 0) thin(code);
    picture.codes.push_back(describe_code(code.kind, code.id));
    picture.codes.back().unlisted = code.count - std::ssize(code.extras);
    all.insert(all.end(), code.extras.begin(), code.extras.end());
  }
  std::ranges::sort(all, {},
                    [](const Extra& own) { return std::tuple(own.begin, own.row, own.code); });
  PictureExtras& extras = picture.extras;
  for (int64_t last = report.begin_ns; const Extra& own : all) {
    extras.codes.push_back(own.code);
    extras.rows.push_back(own.row);
    extras.steps.push_back(own.begin - std::exchange(last, own.begin));
    extras.lengths.push_back(own.length);
    extras.numbers.push_back(own.number);
  }
}

}  // namespace weft
