#include "warp/lens/polynomial.h"

#include <utility>

namespace undistort {

Polynomial::Polynomial(std::vector<double> coefficients) : coefficients_(std::move(coefficients)) {
  while (!coefficients_.empty() && coefficients_.back() == 0) coefficients_.pop_back();
}

Polynomial Polynomial::derivative() const {
  std::vector<double> result;
  for (std::size_t i = 1; i < coefficients_.size(); ++i) result.push_back(coefficients_[i] * static_cast<double>(i));
  return Polynomial(result);
}

std::vector<double> Polynomial::roots(double low, double high) const {
  if (is_constant()) return {};
  // Between two turning points there is at most one root.
  std::vector<double> ends = derivative().roots(low, high);
  ends.push_back(high);
  std::vector<double> found;
  for (const double end : ends) {
    const bool positive = at(low).value > 0;
    const auto same_sign = [&](double x) { return (at(x).value > 0) == positive; };
    if (!same_sign(end)) found.push_back(last_where(low, end, same_sign, 90));
    low = end;
  }
  return found;
}

Polynomial operator*(const Polynomial& a, const Polynomial& b) {
  std::vector<double> product(a.coefficients_.size() + b.coefficients_.size());
  for (std::size_t i = 0; i < a.coefficients_.size(); ++i) {
    for (std::size_t j = 0; j < b.coefficients_.size(); ++j) product[i + j] += a.coefficients_[i] * b.coefficients_[j];
  }
  return Polynomial(product);
}

Polynomial operator-(const Polynomial& a, const Polynomial& b) {
  std::vector<double> difference = a.coefficients_;
  difference.resize(std::max(difference.size(), b.coefficients_.size()));
  for (std::size_t i = 0; i < b.coefficients_.size(); ++i) difference[i] -= b.coefficients_[i];
  return Polynomial(difference);
}

}  // namespace undistort
