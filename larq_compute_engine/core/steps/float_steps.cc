#include "larq_compute_engine/core/steps/float_steps.h"

#include <algorithm>
#include <utility>

namespace compute_engine {
namespace {

// A step that feeds whole rows of floats to its stages, in blocks of about `block_bytes`.
class FloatStep : public Step {
 protected:
  FloatStep(StageList stages, size_t block_bytes)
      : stages_(std::move(stages)),
        channels_(stages_.shape().channels()),
        row_bytes_(channels_ * sizeof(float)) {
    layout_.rows = channels_ == 0 ? 0 : stages_.shape().rows();
    layout_.block_rows = std::max<size_t>(block_bytes / std::max<size_t>(row_bytes_, 1), 1);
  }

  void Finish(const Task& task, TensorView values) const {
    stages_.Run(task.tensors, {task.begin, task.end - task.begin, 0, channels_}, values);
  }

  StageList stages_;
  size_t channels_, row_bytes_;
};

// A block that is written and then read again should stay in the L1 cache. One that only streams
// through should be worth handing to another thread.
constexpr size_t kCachedBlockBytes = size_t{16} << 10, kStreamedBlockBytes = size_t{64} << 10;

class ElementwiseStep : public FloatStep {
 public:
  ElementwiseStep(int input, StageList stages)
      : FloatStep(std::move(stages), kStreamedBlockBytes), input_(input) {
    layout_.Follow(0);
  }

  void Run(const Task& task) const override {
    const TensorView& input = task.tensors[input_];
    Finish(task, {input.row(task.begin), input.stride_bytes});
  }

 private:
  int input_;
};

class MaxPoolStep : public FloatStep {
 public:
  MaxPoolStep(const Kernel& kernel, const Window& window, int input, StageList stages)
      : FloatStep(std::move(stages), kCachedBlockBytes),
        kernel_(kernel),
        window_(window),
        input_(input) {
    layout_.scratch_bytes = layout_.block_rows * row_bytes_;
    layout_.input_rows = window.InputPixel(window.batch, 0, 0);
    layout_.rows_needed = [window](size_t end) {
      const Axis& y = window.y;
      const int line = static_cast<int>(end - 1) / window.x.output;
      return window.InputPixel(line / y.output, std::min(y.At(line % y.output, y.filter), y.input),
                               0);
    };
  }

  void Run(const Task& task) const override {
    const TensorView& input = task.tensors[input_];
    const int stored = stages_.OnlyStore();
    const TensorView output = stored < 0 ? TensorView{task.scratch, row_bytes_}
                                         : TensorView{task.tensors[stored].row(task.begin),
                                                      task.tensors[stored].stride_bytes};
    const Axis &y = window_.y, &x = window_.x;
    const size_t step = input.stride_bytes / sizeof(float);
    window_.ForEachUniformRun(
        task.begin, task.end, [&](const PixelRun& run, Range rows, Range columns) {
          const size_t first = window_.InputPixel(run.image, y.At(run.y, rows.begin),
                                                  x.At(run.x.begin, columns.begin));
          kernel_.routines->max_pool({input.row<float>(first), run.x.size(), channels_, rows.size(),
                                      columns.size(), x.stride * step, x.input * step, step,
                                      output.row<float>(run.offset),
                                      output.stride_bytes / sizeof(float)});
        });
    if (stored < 0) Finish(task, output);
  }

 private:
  const Kernel& kernel_;
  Window window_;
  int input_;
};

class BroadcastStep : public FloatStep {
 public:
  BroadcastStep(const Kernel& kernel, StageOp op, BroadcastOperand left, BroadcastOperand right,
                StageList stages)
      : FloatStep(std::move(stages), kCachedBlockBytes),
        kernel_(kernel),
        op_(op),
        left_(left),
        right_(right) {
    layout_.scratch_bytes = 2 * layout_.block_rows * row_bytes_;
  }

  void Run(const Task& task) const override {
    const TensorView left = {task.scratch, row_bytes_};
    const TensorView right = {left.row(layout_.block_rows), row_bytes_};
    Expand(task, left_, left);
    Expand(task, right_, right);
    const Stage stages[] = {{op_, right.data, row_bytes_, 0, 0},
                            {StageOp::kStoreFloat, left.data, row_bytes_, 0, 0}};
    kernel_.routines->epilogue(
        {task.end - task.begin, channels_, left.data, row_bytes_, nullptr, stages, 2});
    Finish(task, left);
  }

 private:
  void Expand(const Task& task, const BroadcastOperand& operand, TensorView target) const {
    const Shape &full = stages_.shape(), &shape = operand.shape;
    for (size_t row = task.begin; row < task.end; ++row) {
      size_t rest = row, source_row = 0, rows_per_index = 1;
      for (int back = 2; back <= shape.rank; ++back) {
        const size_t size = shape.dims[shape.rank - back], full_size = full.dims[full.rank - back];
        source_row += rest % full_size % size * rows_per_index;
        rest /= full_size;
        rows_per_index *= size;
      }
      const float* source = task.tensors[operand.tensor].row<float>(source_row);
      if (shape.channels() == 1) {
        std::fill_n(target.row<float>(row - task.begin), channels_, *source);
      } else {
        std::copy_n(source, channels_, target.row<float>(row - task.begin));
      }
    }
  }

  const Kernel& kernel_;
  StageOp op_;
  BroadcastOperand left_, right_;
};

}  // namespace

std::unique_ptr<Step> MakeElementwiseStep(int input, StageList stages) {
  return std::make_unique<ElementwiseStep>(input, std::move(stages));
}

std::unique_ptr<Step> MakeMaxPoolStep(const Kernel& kernel, const Window& window, int input,
                                      StageList stages) {
  return std::make_unique<MaxPoolStep>(kernel, window, input, std::move(stages));
}

std::unique_ptr<Step> MakeBroadcastStep(const Kernel& kernel, StageOp op, BroadcastOperand left,
                                        BroadcastOperand right, StageList stages) {
  return std::make_unique<BroadcastStep>(kernel, op, left, right, std::move(stages));
}

}  // namespace compute_engine
