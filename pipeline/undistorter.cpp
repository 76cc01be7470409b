#include "pipeline/undistorter.h"
