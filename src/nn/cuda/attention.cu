// Attention whose scores never leave registers (Dao, 2023). Queries, keys, values and results are halves.

constexpr int MAX_SEQUENCES = 8;
// In a window's list of rows, this is a key and a value of zeros, or a query that is left out.
constexpr unsigned NO_ROW = 0xffffffff;

struct Sequence {
    Matrix keys, values;
    int first_query, query_count, key_count;
};

struct AttentionJob {
    Matrix queries, output;
    // The grid's z picks one. With lists of rows it picks a window, and each has the first sequence's counts.
    Sequence sequences[MAX_SEQUENCES];
    const unsigned *query_rows, *key_rows;
    // With several splits of the keys: for each split, query and head, its sums and then its peak and mass.
    float* partials;
    // `group` query heads share each key head. In a causal sequence, the last query sees the last key.
    int heads, group, key_width, value_width, splits, is_causal;
};

INLINE float power_of_two(float exponent) {
    float power;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(exponent));
    return power;
}

// Starts to copy one head of a tile of keys or values. Beyond its width and its count there are zeros.
template <int KEYS, int WIDTH, int THREADS>
INLINE void start_tile(half* to, const Matrix& from, const unsigned* rows, int first, int count, int head, int width) {
    UNROLL for (int pass = 0; pass < KEYS * WIDTH / 8 / THREADS; pass++) {
        unsigned copy = pass * THREADS + threadIdx.x;
        int key = copy / (WIDTH / 8), column = copy % (WIDTH / 8) * 8;
        unsigned row = first + key >= count ? NO_ROW : rows ? rows[first + key] : first + key;
        start_copy(to + key * (WIDTH + SKEW) + column, from.at<half>(row, head * width + column),
                   row != NO_ROW && column < width);
    }
}

// Each warp has 16 queries, and the block reads KEYS keys at a step. Heads may be narrower than the widths here.
template <int KEY_WIDTH, int VALUE_WIDTH, int KEYS, int WARPS> INLINE void attend(const AttentionJob& job) {
    constexpr int THREADS = WARPS * WARP_LANES, KEY_STRIDE = KEY_WIDTH + SKEW, VALUE_STRIDE = VALUE_WIDTH + SKEW;
    half* keys = (half*)shared;
    half* values = keys + 2 * KEYS * KEY_STRIDE;

    const Sequence& sequence = job.sequences[job.key_rows ? 0 : blockIdx.z];
    const int query_count = sequence.query_count, key_count = sequence.key_count;
    const unsigned* key_rows = job.key_rows ? job.key_rows + blockIdx.z * key_count : nullptr;
    const int lane = threadIdx.x % WARP_LANES, head = blockIdx.y, key_head = head / job.group;
    const int split = blockIdx.x % job.splits, top = blockIdx.x / job.splits * WARPS * 16;
    const int warp_top = top + threadIdx.x / WARP_LANES * 16;
    if (top >= query_count) return;

    auto keys_seen_by = [&](int query) {
        return job.is_causal ? min(key_count, key_count - query_count + query + 1) : key_count;
    };
    const int steps = (keys_seen_by(top + WARPS * 16 - 1) + KEYS - 1) / KEYS;
    const int first_step = steps * split / job.splits, end_step = steps * (split + 1) / job.splits;

    unsigned rows[2], queries[KEY_WIDTH / 16][4];
    UNROLL for (int y = 0; y < 2; y++) {
        int query = warp_top + lane / 4 + y * 8;
        rows[y] = query >= query_count ? NO_ROW
                  : job.query_rows     ? job.query_rows[blockIdx.z * query_count + query]
                                       : sequence.first_query + query;
        const half* from = job.queries.at<half>(rows[y], head * job.key_width + lane % 4 * 2);
        UNROLL for (int x = 0; x < KEY_WIDTH / 8; x++) {
            bool is_present = rows[y] != NO_ROW && x * 8 < job.key_width;
            queries[x / 2][x % 2 * 2 + y] = is_present ? *(const unsigned*)(from + x * 8) : 0;
        }
    }

    // Peaks are exponents of two.
    const float scale = 1.44269504f * rsqrtf(job.key_width), masked = __int_as_float(0xff800000);
    float sums[VALUE_WIDTH / 8][4] = {}, peaks[2] = {-1e30f, -1e30f}, masses[2] = {};
    _Pragma("unroll 1") for (int step = first_step - 1; step < end_step; step++) {
        if (step >= first_step) await_copies<0>();
        if (int next = step + 1; next < end_step) {
            start_tile<KEYS, KEY_WIDTH, THREADS>(keys + next % 2 * KEYS * KEY_STRIDE, sequence.keys, key_rows,
                                                 next * KEYS, key_count, key_head, job.key_width);
            start_tile<KEYS, VALUE_WIDTH, THREADS>(values + next % 2 * KEYS * VALUE_STRIDE, sequence.values, key_rows,
                                                   next * KEYS, key_count, key_head, job.value_width);
            end_copy_group();
        }
        if (step < first_step || warp_top >= query_count) continue;

        float scores[KEYS / 8][4] = {};
        unsigned right[4];
        const half* own_keys = keys + (step % 2 * KEYS + lane % 8 + lane / 16 * 8) * KEY_STRIDE + lane / 8 % 2 * 8;
        UNROLL for (int depth = 0; depth < KEY_WIDTH / 16; depth++) {
            UNROLL for (int x = 0; x < KEYS / 8; x += 2) {
                load_squares(right, own_keys + x * 8 * KEY_STRIDE + depth * 16);
                multiply_add(scores[x], queries[depth], right[0], right[1]);
                multiply_add(scores[x + 1], queries[depth], right[2], right[3]);
            }
        }
        if ((step + 1) * KEYS > keys_seen_by(warp_top)) {
            UNROLL for (int index = 0; index < KEYS / 2; index++) {
                int key = step * KEYS + index / 4 * 8 + lane % 4 * 2 + index % 2;
                if (key >= keys_seen_by(warp_top + lane / 4 + index / 2 % 2 * 8)) scores[index / 4][index % 4] = masked;
            }
        }

        unsigned weights[KEYS / 16][4];
        UNROLL for (int y = 0; y < 2; y++) {
            float peak = masked;
            UNROLL for (int x = 0; x < KEYS / 8; x++) peak = fmaxf(peak, fmaxf(scores[x][2 * y], scores[x][2 * y + 1]));
            peak = fmaxf(peak, __shfl_xor_sync(ALL_LANES, peak, 1));
            peak = fmaxf(peaks[y], scale * fmaxf(peak, __shfl_xor_sync(ALL_LANES, peak, 2)));
            float kept = power_of_two(peaks[y] - peak);
            peaks[y] = peak, masses[y] *= kept;
            UNROLL for (int x = 0; x < VALUE_WIDTH / 8; x++) sums[x][2 * y] *= kept, sums[x][2 * y + 1] *= kept;
            UNROLL for (int x = 0; x < KEYS / 8; x++) {
                float first = power_of_two(scores[x][2 * y] * scale - peak);
                float second = power_of_two(scores[x][2 * y + 1] * scale - peak);
                masses[y] += first + second;
                weights[x / 2][x % 2 * 2 + y] = pack(first, second);
            }
        }

        const half* own_values = values + (step % 2 * KEYS + lane % 16) * VALUE_STRIDE + lane / 16 * 8;
        UNROLL for (int depth = 0; depth < KEYS / 16; depth++) {
            UNROLL for (int x = 0; x < VALUE_WIDTH / 8; x += 2) {
                load_squares_transposed(right, own_values + depth * 16 * VALUE_STRIDE + x * 8);
                multiply_add(sums[x], weights[depth], right[0], right[1]);
                multiply_add(sums[x + 1], weights[depth], right[2], right[3]);
            }
        }
    }

    UNROLL for (int y = 0; y < 2; y++) {
        float mass = masses[y] + __shfl_xor_sync(ALL_LANES, masses[y], 1);
        mass += __shfl_xor_sync(ALL_LANES, mass, 2);
        if (rows[y] == NO_ROW) continue;
        if (job.splits == 1) {
            half* to = job.output.at<half>(rows[y], head * job.value_width + lane % 4 * 2);
            float share = 1.0f / mass;
            UNROLL for (int x = 0; x < VALUE_WIDTH / 8; x++) {
                unsigned pair = pack(sums[x][2 * y] * share, sums[x][2 * y + 1] * share);
                if (x * 8 < job.value_width) *(unsigned*)(to + x * 8) = pair;
            }
        } else {
            long long part = ((long long)split * query_count + rows[y]) * job.heads + head;
            float2* to = (float2*)(job.partials + part * (job.value_width + 2));
            UNROLL for (int x = 0; x < VALUE_WIDTH / 8; x++) {
                if (x * 8 < job.value_width) to[x * 4 + lane % 4] = make_float2(sums[x][2 * y], sums[x][2 * y + 1]);
            }
            if (lane % 4 == 0) to[job.value_width / 2] = make_float2(peaks[y], mass);
        }
    }
}

#define ATTEND(name, KEY_WIDTH, VALUE_WIDTH, KEYS, WARPS)                                     \
    extern "C" __global__ void __launch_bounds__(WARPS * WARP_LANES) name(JOB(AttentionJob)) { \
        attend<KEY_WIDTH, VALUE_WIDTH, KEYS, WARPS>(job);                                     \
    }

// Joins the splits of one sequence. A thread makes one value.
extern "C" __global__ void merge_splits(JOB(AttentionJob)) {
    const int index = blockIdx.x * blockDim.x + threadIdx.x, parts = job.sequences[0].query_count * job.heads;
    const int part = index / job.value_width, column = index % job.value_width;
    if (part >= parts) return;
    float peak = -1e30f, mass = 0.0f, sum = 0.0f;
    _Pragma("unroll 4") for (int split = 0; split < job.splits; split++) {
        const float* from = job.partials + ((long long)split * parts + part) * (job.value_width + 2);
        float own_peak = from[job.value_width], higher = fmaxf(peak, own_peak);
        float kept = power_of_two(peak - higher), share = power_of_two(own_peak - higher);
        peak = higher, mass = mass * kept + from[job.value_width + 1] * share, sum = sum * kept + from[column] * share;
    }
    store(job.output, part / job.heads, part % job.heads * job.value_width + column, sum / mass);
}

struct AppendJob {
    AttentionJob attention;
    // Floats: each token's query, key and value heads, and each position's cosines and sines.
    Matrix rows, cosines, sines;
};

// Turns a token's queries and keys by its position, and writes all three where `attend` reads them.
// The grid is tokens by sequences.
extern "C" __global__ void append_tokens(JOB(AppendJob)) {
    const AttentionJob& to = job.attention;
    const Sequence& sequence = to.sequences[blockIdx.y];
    if (blockIdx.x >= sequence.query_count) return;
    const int row = sequence.first_query + blockIdx.x;
    const int position = sequence.key_count - sequence.query_count + blockIdx.x;
    const int width = to.key_width, pairs = width / 2, key_heads = to.heads / to.group;
    for (int index = threadIdx.x; index < (to.heads + 2 * key_heads) * pairs; index += blockDim.x) {
        int head = index / pairs, pair = index % pairs, key_head = head - to.heads, value_head = key_head - key_heads;
        const float* from = job.rows.at<float>(row, head * width + pair);
        float cosine = value_head < 0 ? *job.cosines.at<float>(position, pair) : 1.0f;
        float sine = value_head < 0 ? *job.sines.at<float>(position, pair) : 0.0f;
        unsigned turned = pack(from[0] * cosine - from[pairs] * sine, from[pairs] * cosine + from[0] * sine);
        half* place = key_head < 0     ? to.queries.at<half>(row, head * width)
                      : value_head < 0 ? sequence.keys.at<half>(position, key_head * width)
                                       : sequence.values.at<half>(position, value_head * width);
        place[pair] = (half)turned, place[pair + pairs] = (half)(turned >> 16);
    }
}
