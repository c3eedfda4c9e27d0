// A linear layer or a convolution, with its bias, addend and activation. Patches are read in place.
// Every tile shape sums in the same order, so a row's result does not depend on the rows beside it.

struct ProductJob {
    Operand source;
    // The addend holds floats, and may be the output itself.
    Matrix weight, addend, output;
    const float* bias;
    int rows, inputs, outputs, activation;
};

// A 16x16 left operand.
template <int STRIDE> INLINE void load_left(unsigned (&to)[4], const half* corner, int lane) {
    load_squares(to, corner + lane % 16 * STRIDE + lane / 16 * 8);
}

template <int STRIDE> INLINE void load_left(unsigned (&to)[4], const float* corner, int lane) {
    UNROLL for (int square = 0; square < 4; square++) {
        float2 pair = *(const float2*)(corner + (lane / 4 + square % 2 * 8) * STRIDE + lane % 4 * 2 + square / 2 * 8);
        to[square] = pack(pair.x, pair.y);
    }
}

// Takes a tile's sums from shared memory, so that neighbouring threads write neighbouring values.
template <int ROWS, int COLUMNS, int THREADS> INLINE void finish_tile(const ProductJob& job, int top, int left) {
    const float* sums = (const float*)shared;
    if ((job.outputs | job.addend.stride) % 4 != 0 || (unsigned long long)job.addend.address % 16 != 0) {
        int width = min(COLUMNS, job.outputs - left), count = min(ROWS, job.rows - top) * width;
        _Pragma("unroll 1") for (int index = threadIdx.x; index < count; index += THREADS) {
            int row = index / width, column = index % width;
            float value = sums[row * (COLUMNS + SKEW) + column] + (job.bias ? job.bias[left + column] : 0.0f);
            if (job.addend.address) value += *job.addend.at<float>(top + row, left + column);
            store(job.output, top + row, left + column, activate(job.activation, value));
        }
        return;
    }
    constexpr int ROW_STEP = THREADS / (COLUMNS / 4), BATCH = ROWS / ROW_STEP < 4 ? ROWS / ROW_STEP : 4;
    int column = threadIdx.x % (COLUMNS / 4) * 4;
    if (left + column >= job.outputs) return;
    float4 bias = job.bias ? *(const float4*)(job.bias + left + column) : splat(0.0f);
    _Pragma("unroll 1") for (int first = threadIdx.x / (COLUMNS / 4); first < ROWS; first += BATCH * ROW_STEP) {
        // The loads go first, since the compiler cannot move one past a store that might overlap it.
        float4 addends[BATCH];
        UNROLL for (int index = 0; index < BATCH; index++) {
            int row = top + first + index * ROW_STEP;
            bool is_read = job.addend.address && row < job.rows;
            addends[index] = is_read ? *(const float4*)job.addend.at<float>(row, left + column) : splat(0.0f);
        }
        UNROLL for (int index = 0; index < BATCH; index++) {
            int row = first + index * ROW_STEP;
            float4 values = *(const float4*)(sums + row * (COLUMNS + SKEW) + column) + bias + addends[index];
            if (top + row < job.rows) store(job.output, top + row, left + column, activate(job.activation, values));
        }
    }
}

// A block makes ROWS by COLUMNS outputs, from DEPTH inputs at a step, with STAGES steps in shared memory.
template <typename Input, int ROWS, int COLUMNS, int DEPTH, int STAGES, int WARPS_DOWN, int WARPS_ACROSS>
INLINE void product(const ProductJob& job) {
    constexpr int THREADS = WARPS_DOWN * WARPS_ACROSS * WARP_LANES, STRIDE = DEPTH + SKEW;
    constexpr int DOWN = ROWS / WARPS_DOWN / 16, ACROSS = COLUMNS / WARPS_ACROSS / 8;
    constexpr int INPUT_COPIES = DEPTH * sizeof(Input) / 16, INPUT_ROW_STEP = THREADS / INPUT_COPIES;
    constexpr int WEIGHT_COPIES = DEPTH / 8, WEIGHT_ROW_STEP = THREADS / WEIGHT_COPIES;
    Input* inputs = (Input*)shared;
    half* weights = (half*)(inputs + STAGES * ROWS * STRIDE);

    const int thread = threadIdx.x, lane = thread % WARP_LANES, warp = thread / WARP_LANES;
    const int tiles_across = (job.outputs + COLUMNS - 1) / COLUMNS;
    const int top = blockIdx.x / tiles_across * ROWS, left = blockIdx.x % tiles_across * COLUMNS;
    const int warp_top = warp / WARPS_ACROSS * DOWN * 16, warp_left = warp % WARPS_ACROSS * ACROSS * 8;

    // Rows past the end repeat the last one, and are never stored.
    int2 corners[ROWS / INPUT_ROW_STEP];
    UNROLL for (int pass = 0; pass < ROWS / INPUT_ROW_STEP; pass++) {
        corners[pass] = job.source.corner(min(top + thread / INPUT_COPIES + pass * INPUT_ROW_STEP, job.rows - 1));
    }
    auto start_step = [&](int step) {
        int stage = step % STAGES, place = thread % INPUT_COPIES * (16 / sizeof(Input)), column = step * DEPTH + place;
        int3 tap = job.source.tap(column);
        UNROLL for (int pass = 0; pass < ROWS / INPUT_ROW_STEP; pass++) {
            int row = thread / INPUT_COPIES + pass * INPUT_ROW_STEP, pixel = job.source.pixel(corners[pass], tap);
            start_copy(inputs + (stage * ROWS + row) * STRIDE + place, job.source.pixels.at<Input>(pixel, tap.z),
                       pixel >= 0 && column < job.inputs);
        }
        place = thread % WEIGHT_COPIES * 8, column = step * DEPTH + place;
        UNROLL for (int pass = 0; pass < COLUMNS / WEIGHT_ROW_STEP; pass++) {
            int row = thread / WEIGHT_COPIES + pass * WEIGHT_ROW_STEP;
            start_copy(weights + (stage * COLUMNS + row) * STRIDE + place, job.weight.at<half>(left + row, column),
                       left + row < job.outputs && column < job.inputs);
        }
    };

    float sums[DOWN][ACROSS][4] = {};
    const int steps = (job.inputs + DEPTH - 1) / DEPTH;
    _Pragma("unroll 1") for (int step = 1 - STAGES; step < steps; step++) {
        if (step >= 0) await_copies<STAGES - 2>();
        if (step + STAGES - 1 < steps) start_step(step + STAGES - 1);
        end_copy_group();
        if (step < 0) continue;
        const Input* own_inputs = inputs + (step % STAGES * ROWS + warp_top) * STRIDE;
        const half* own_weights = weights + (step % STAGES * COLUMNS + warp_left + lane % 8) * STRIDE + lane / 8 * 8;
        UNROLL for (int depth = 0; depth < DEPTH; depth += 32) {
            unsigned right[ACROSS][4], operand[4];
            UNROLL for (int x = 0; x < ACROSS; x++) load_squares(right[x], own_weights + x * 8 * STRIDE + depth);
            UNROLL for (int part = 0; part < 2; part++) {
                UNROLL for (int y = 0; y < DOWN; y++) {
                    load_left<STRIDE>(operand, own_inputs + y * 16 * STRIDE + depth + part * 16, lane);
                    UNROLL for (int x = 0; x < ACROSS; x++) {
                        multiply_add(sums[y][x], operand, right[x][2 * part], right[x][2 * part + 1]);
                    }
                }
            }
        }
    }

    await_copies<0>();
    float* own_sums = (float*)shared + (warp_top + lane / 4) * (COLUMNS + SKEW) + warp_left + lane % 4 * 2;
    UNROLL for (int y = 0; y < 2 * DOWN; y++) {
        UNROLL for (int x = 0; x < ACROSS; x++) {
            const float* pair = sums[y / 2][x] + y % 2 * 2;
            *(float2*)(own_sums + y * 8 * (COLUMNS + SKEW) + x * 8) = make_float2(pair[0], pair[1]);
        }
    }
    __syncthreads();
    finish_tile<ROWS, COLUMNS, THREADS>(job, top, left);
}

#define PRODUCT(name, Input, ROWS, COLUMNS, DEPTH, STAGES, WARPS_DOWN, WARPS_ACROSS)                               \
    extern "C" __global__ void __launch_bounds__(WARPS_DOWN * WARPS_ACROSS * WARP_LANES, 2) name(JOB(ProductJob)) { \
        product<Input, ROWS, COLUMNS, DEPTH, STAGES, WARPS_DOWN, WARPS_ACROSS>(job);                               \
    }
