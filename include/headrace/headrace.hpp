// All of the C++ API.
#pragma once

#include "headrace/argument.hpp"
#include "headrace/array.hpp"
#include "headrace/arrow.hpp"
#include "headrace/buffer.hpp"
#include "headrace/device.hpp"
#include "headrace/dlpack.hpp"
#include "headrace/error.hpp"
#include "headrace/memory_resource.hpp"
#include "headrace/module.hpp"
#include "headrace/mr/direct.hpp"
#include "headrace/mr/pool.hpp"
#include "headrace/plugins.hpp"
#include "headrace/scope.hpp"
#include "headrace/stream.hpp"
