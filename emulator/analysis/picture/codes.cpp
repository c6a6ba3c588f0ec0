#include "emulator/analysis/picture/codes.hpp"

#include "emulator/analysis/report/report_places.hpp"
#include "emulator/analysis/report/stretch_names.hpp"
#include "emulator/timeline/code_names.hpp"

namespace weft {
namespace {

// The report's labels, by the names that activities have and by their regions.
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

int32_t PictureCodes::code_of(Extras::Kind kind, uint32_t id) {
  int32_t& number = grown(numbers_[static_cast<size_t>(kind)], id);
  if (number == 0) {
    codes_.push_back({kind, id});
    number = static_cast<int32_t>(codes_.size());
  }
  return number - 1;
}

int32_t PictureCodes::code_of_call(Point point) {
  const auto [code, is_new] = of_calls_.try_emplace(point.key());
  if (!is_new) return code->second;
  const Activity call{Activity::Kind::call, {}, point};
  const auto id = std::ranges::find(activities_, call) - activities_.begin();
  if (id == std::ssize(activities_)) activities_.push_back(call);
  return code->second = code_of(Extras::Kind::stretch, id);
}

void PictureCodes::add_extras(const Extras& extras, const Canvas& canvas, PictureData& picture) {
  // The beginning, the row, the code, the length and the number.
  std::vector<std::tuple<int64_t, int32_t, int32_t, int64_t, int64_t>> all;
  for (size_t kind = 0; kind < Extras::kinds; ++kind) {
    for (uint32_t id = 0; id < extras.codes[kind].size(); ++id) {
      const Extras::OfCode& own = extras.codes[kind][id];
      if (own.count == 0) continue;
      const int32_t code = code_of(static_cast<Extras::Kind>(kind), id);
      codes_[code].unlisted = static_cast<int64_t>(own.count - own.kept.size());
      for (const auto& [begin, length, number, thread] : own.kept)
        all.emplace_back(begin, canvas.rows[thread], code, length, number);
    }
  }
  std::ranges::sort(all);
  PictureExtras& columns = picture.extras;
  for (int64_t last = canvas.begin; const auto& [begin, row, code, length, number] : all) {
    columns.codes.push_back(code);
    columns.rows.push_back(row);
    columns.steps.push_back(begin - std::exchange(last, begin));
    columns.lengths.push_back(length);
    columns.numbers.push_back(number);
  }
}

void PictureCodes::describe(const Report& report, PictureData& picture) const {
  using Kind = Extras::Kind;
  const Outline& outline = outline_;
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
        return with_path(code_of_stretch(activities_[id], outline, labels),
                         outline.sites[activities_[id].to.site]);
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
  for (const Code& code : codes_) {
    picture.codes.push_back(describe_code(code.kind, code.id));
    picture.codes.back().unlisted = code.unlisted;
  }
}

}  // namespace weft
