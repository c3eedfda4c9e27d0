// The layers between products. All of their arithmetic is in floats.

enum Operation { COPY, ADD, TURN, GATE, MAX_POOL, MAX_ACROSS };

struct MapJob {
    Operand source;
    Matrix operand, output;
    // The output's shape. Its rows are filled up to its stride with zeros.
    int rows, width;
    int operation, group, activation;
};

// A thread makes one value.
extern "C" __global__ void map_values(JOB(MapJob)) {
    const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    const int row = index / job.output.stride, column = index % job.output.stride;
    if (row >= job.rows) return;
    if (column >= job.width) return store(job.output, row, column, 0.0f);
    auto read = [&](int row, int column) {
        int3 tap = job.source.tap(column);
        int pixel = job.source.pixel(job.source.corner(row), tap);
        return pixel < 0 ? 0.0f : load(job.source.pixels, pixel, tap.z);
    };
    float value = read(job.operation == MAX_POOL ? row * job.group : row, column);
    if (job.operation == ADD) {
        value += load(job.operand, row, column);
    } else if (job.operation == TURN) {
        int pairs = job.width / 2, pair = column < pairs ? column : column - pairs;
        float partner = column < pairs ? -read(row, column + pairs) : read(row, pair);
        value = value * load(job.operand, row, pair) + partner * load(job.operand, row, pair + pairs);
    } else if (job.operation == GATE) {
        value *= sigmoid(value) * read(row, column + job.width);
    } else if (job.operation == MAX_POOL) {
        for (int member = 1; member < job.group; member++) value = fmaxf(value, read(row * job.group + member, column));
    } else if (job.operation == MAX_ACROSS) {
        for (int part = 1; part < job.group; part++) value = fmaxf(value, read(row, part * job.width + column));
    }
    store(job.output, row, column, activate(job.activation, value));
}

struct NormJob {
    // The input holds floats, four to a load.
    Matrix input, output;
    const float4 *scale, *shift;
    // `lanes` threads share a row. It is a power of two, and at most a warp.
    int rows, width, lanes, is_centred, activation;
    float epsilon;
};

extern "C" __global__ void normalize_rows(JOB(NormJob)) {
    const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    const int row = index / job.lanes, lane = index % job.lanes, loads = row < job.rows ? job.width / 4 : 0;
    const float4* values = (const float4*)job.input.at<float>(row, 0);
    auto mean_of = [&](float4 sums) {
        float sum = sums.x + sums.y + sums.z + sums.w;
        for (int distance = 1; distance < job.lanes; distance *= 2) sum += __shfl_xor_sync(ALL_LANES, sum, distance);
        return sum / job.width;
    };
    float4 sums = splat(0.0f), squares = splat(0.0f);
    if (job.is_centred) {
        for (int at = lane; at < loads; at += job.lanes) sums = sums + values[at];
    }
    const float4 offset = splat(job.is_centred ? -mean_of(sums) : 0.0f);
    for (int at = lane; at < loads; at += job.lanes) squares = squares + (values[at] + offset) * (values[at] + offset);
    const float4 gain = splat(rsqrtf(mean_of(squares) + job.epsilon));
    _Pragma("unroll 1") for (int at = lane; at < loads; at += job.lanes) {
        float4 normed = (values[at] + offset) * gain * job.scale[at] + job.shift[at];
        store(job.output, row, at * 4, activate(job.activation, normed));
    }
}

struct DepthwiseJob {
    // All hold floats.
    Matrix image, filter, output, bias;
    int side, kernel, channels;
};

// A thread makes one value.
extern "C" __global__ void convolve_depthwise(JOB(DepthwiseJob)) {
    const int index = blockIdx.x * blockDim.x + threadIdx.x;
    const int pixel = index / job.channels, channel = index % job.channels;
    if (pixel >= job.side * job.side) return;
    const int top = pixel / job.side - job.kernel / 2, left = pixel % job.side - job.kernel / 2;
    float sum = *job.bias.at<float>(0, channel);
    for (int y = max(top, 0); y < min(top + job.kernel, job.side); y++) {
        for (int x = max(left, 0); x < min(left + job.kernel, job.side); x++) {
            float weight = *job.filter.at<float>((y - top) * job.kernel + x - left, channel);
            sum += weight * *job.image.at<float>(y * job.side + x, channel);
        }
    }
    *job.output.at<float>(pixel, channel) = sum;
}
