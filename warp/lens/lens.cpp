#include "warp/lens/lens.h"

#include <sstream>
#include <string_view>
#include <utility>

#include "warp/lens/division.h"
#include "warp/lens/double_sphere.h"
#include "warp/lens/field_of_view.h"
#include "warp/lens/free_polynomial.h"
#include "warp/lens/metashape.h"
#include "warp/lens/radial_tangential.h"
#include "warp/lens/rational_6kt.h"
#include "warp/lens/scaramuzza.h"
#include "warp/lens/splined_stereographic.h"
#include "warp/lens/thin_prism_fisheye.h"

namespace undistort {
namespace {

// A lens, cut off at an angle from its axis.
class LimitedLens final : public LensOf<LimitedLens> {
 public:
  LimitedLens(std::shared_ptr<const Lens> lens, double max_angle)
      : lens_(std::move(lens)), min_cosine_(std::cos(max_angle)) {}

  Vec2 project(Vec3 ray) const override { return lens_->project(limited(ray)); }
  Vec3 unproject(Vec2 point) const override { return limited(lens_->unproject(point)); }
  Vec2 central_gain() const override { return lens_->central_gain(); }
  std::vector<Annulus> bridged_rings() const override { return lens_->bridged_rings(); }

 private:
  Vec3 limited(Vec3 ray) const { return ray.z >= min_cosine_ * norm(ray) ? ray : no_ray; }

  std::shared_ptr<const Lens> lens_;
  double min_cosine_;
};

template <class Model>
std::shared_ptr<const Lens> construct_lens([[maybe_unused]] std::span<const double> coefficients) {
  if constexpr (std::is_default_constructible_v<Model>) {
    return std::make_shared<Model>();
  } else {
    return std::make_shared<Model>(coefficients);
  }
}

struct LensModel {
  std::string_view name;
  std::string_view title;
  std::vector<std::string_view> coefficients;
  std::shared_ptr<const Lens> (*construct)(std::span<const double>);
  bool zero_is_pinhole = false;
  std::size_t unnamed = 0;  // How many more coefficients it may have.
};

const LensModel* find_lens_model(std::string_view name) {
  static const std::vector<std::string_view> agisoft{"k1", "k2", "k3", "k4", "p1", "p2", "p3", "p4"};
  static const std::vector<std::string_view> powers{"k2", "k3", "k4", "k5", "k6", "k7"};
  static const std::vector<LensModel> models{
      {"pinhole", "pinhole", {}, construct_lens<PinholeLens>},
      {"cylindrical", "cylindrical", {}, construct_lens<CylindricalLens>},
      {"equirectangular", "equirectangular", {}, construct_lens<EquirectangularLens>},
      {"stereographic", "stereographic", {}, construct_lens<StereographicLens>},
      {"equidistant", "equidistant", {}, construct_lens<EquidistantLens>},
      {"radtan",
       "radial-tangential",
       {"k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6", "s1", "s2", "s3", "s4", "tau_x", "tau_y"},
       construct_lens<RadialTangentialLens>,
       true},
      {"fisheye", "Kannala-Brandt fisheye", {"k1", "k2", "k3", "k4"}, construct_lens<KannalaBrandtLens>},
      {"unified", "unified (Mei)", {"xi", "k1", "k2", "p1", "p2", "k3"}, construct_lens<UnifiedLens>, true},
      {"extended_unified", "extended unified", {"alpha", "beta"}, construct_lens<ExtendedUnifiedLens>},
      {"double_sphere", "double sphere", {"xi", "alpha"}, construct_lens<DoubleSphereLens>, true},
      {"fov", "field-of-view", {"w"}, construct_lens<FieldOfViewLens>, true},
      {"division", "division", {"k", "stretch"}, construct_lens<DivisionLens>, true},
      {"scaramuzza", "Scaramuzza", {"a0", "a1", "a2", "a3", "a4"}, construct_lens<ScaramuzzaLens>, false, 16},
      {"radius_polynomial", "radius polynomial", powers, construct_lens<RadiusPolynomialLens>, false, 16},
      {"angle_polynomial", "angle polynomial", powers, construct_lens<AnglePolynomialLens>, false, 16},
      {"rational_6kt",
       "Azure Kinect 6KT",
       {"k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6", "cod_x", "cod_y"},
       construct_lens<Rational6ktLens>,
       true},
      {"thin_prism_fisheye",
       "thin-prism fisheye",
       {"k1", "k2", "p1", "p2", "k3", "k4", "sx1", "sy1", "k5", "k6", "sx2", "sy2"},
       construct_lens<ThinPrismFisheyeLens>},
      {"fisheye624",
       "radial-tangential thin-prism fisheye",
       {"k0", "k1", "k2", "k3", "k4", "k5", "p0", "p1", "s0", "s1", "s2", "s3"},
       construct_lens<Fisheye624Lens>},
      {"metashape", "Metashape frame", agisoft, construct_lens<MetashapeLens<PinholeLens>>, true},
      {"metashape_fisheye", "Metashape fisheye", agisoft, construct_lens<MetashapeLens<EquidistantLens>>},
      {"splined",
       "splined stereographic",
       {"order", "Nx", "Ny", "fov_x_deg"},
       construct_lens<SplinedStereographicLens>,
       false,
       2'000'000},
  };
  const auto found = std::find_if(models.begin(), models.end(), [&](const LensModel& m) { return m.name == name; });
  return found == models.end() ? nullptr : &*found;
}

const LensModel& lens_model(const std::string& name) {
  const LensModel* model = find_lens_model(name);
  if (model == nullptr) throw UsageError("the lens model " + name + " is not supported");
  return *model;
}

}  // namespace

bool is_lens_model(const std::string& model) { return find_lens_model(model) != nullptr; }

std::shared_ptr<const Lens> make_lens(const LensSpec& spec) {
  const LensModel& model = lens_model(spec.model);
  std::vector<double> coefficients = spec.coefficients;
  const std::size_t most = model.coefficients.size() + model.unnamed;
  // Writers pad with zeros: ROS gives a fisheye five coefficients, and Kalibr gives `none` four.
  while (coefficients.size() > most && coefficients.back() == 0) coefficients.pop_back();
  if (coefficients.size() > most) {
    throw UsageError("a " + std::string(model.title) + " lens has " + std::to_string(most) + " coefficients, not " +
                     std::to_string(spec.coefficients.size()));
  }
  if (coefficients.size() < model.coefficients.size()) coefficients.resize(model.coefficients.size());

  const bool all_zero = std::all_of(coefficients.begin(), coefficients.end(), [](double c) { return c == 0; });
  auto lens = all_zero && model.zero_is_pinhole ? std::make_shared<PinholeLens>() : model.construct(coefficients);
  if (spec.max_angle > 0) lens = std::make_shared<LimitedLens>(lens, spec.max_angle);
  return lens;
}

std::string describe(const LensSpec& spec) {
  const LensModel& model = lens_model(spec.model);
  const std::size_t named = std::min(spec.coefficients.size(), model.coefficients.size());
  std::ostringstream text;
  text << model.title;
  for (std::size_t i = 0; i < named; ++i) {
    text << (i == 0 ? " (" : ", ") << model.coefficients[i] << " = " << spec.coefficients[i];
  }
  if (model.unnamed > 0 && spec.coefficients.size() > named)
    text << " and " << spec.coefficients.size() - named << " more";
  if (named > 0) text << ")";
  return text.str();
}

}  // namespace undistort
