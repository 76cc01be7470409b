#pragma once

#include <vector>

#include "warp/lens/solve.h"

namespace undistort {

class Polynomial {
 public:
  // In rising powers.
  explicit Polynomial(std::vector<double> coefficients);

  ValueAndSlope at(double x) const {
    ValueAndSlope sum;
    for (auto c = coefficients_.rbegin(); c != coefficients_.rend(); ++c) {
      sum = {sum.value * x + *c, sum.slope * x + sum.value};
    }
    return sum;
  }

  bool is_constant() const { return coefficients_.size() <= 1; }
  Polynomial derivative() const;
  // Every x between the bounds at which the sign changes, in rising order, however close together they lie.
  std::vector<double> roots(double low, double high) const;

  friend Polynomial operator*(const Polynomial& a, const Polynomial& b);
  friend Polynomial operator-(const Polynomial& a, const Polynomial& b);

 private:
  std::vector<double> coefficients_;
};

}  // namespace undistort
