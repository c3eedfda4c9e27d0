/** Writes a tiny ONNX detector, so that no weights are kept in the repository. Numbers are `onnx.proto`'s fields. */

const SIDE_PX = 64;
const FLOAT = 1;
const INT_ATTRIBUTE = 2;

function varint(value: number): Buffer {
  return value < 128 ? Buffer.of(value) : Buffer.concat([Buffer.of((value & 127) | 128), varint(value >>> 7)]);
}

const integer = (field: number, value: number) => Buffer.concat([varint(field << 3), varint(value)]);

function message(field: number, ...parts: (Buffer | string)[]): Buffer {
  const body = Buffer.concat(parts.map((part) => Buffer.from(part)));
  return Buffer.concat([varint((field << 3) | 2), varint(body.length), body]);
}

function valueInfo(field: number, name: string, shape: number[]): Buffer {
  const dimensions = shape.map((length) => message(1, integer(1, length)));
  return message(field, message(1, name), message(2, message(1, integer(1, FLOAT), message(2, ...dimensions))));
}

function constant(name: string, shape: number[], values: number[]): Buffer {
  const data = Buffer.from(Float32Array.from(values).buffer);
  return message(
    5,
    ...shape.map((length) => integer(1, length)),
    integer(2, FLOAT),
    message(8, name),
    message(9, data),
  );
}

function intAttribute(name: string, value: number): Buffer {
  return message(5, message(1, name), integer(3, value), integer(20, INT_ATTRIBUTE));
}

function node(op: string, inputs: string[], output: string, ...attributes: Buffer[]): Buffer {
  return message(1, ...inputs.map((input) => message(1, input)), message(2, output), message(4, op), ...attributes);
}

/** A YOLO export with two classes, which finds the second in the middle of every picture, with a score of 0.5. */
export function tinyDetector(labels?: [string, string]): Buffer {
  const answerShape = [1, 6, 1];
  const graph = message(
    7,
    node('ReduceMean', ['images'], 'mean', intAttribute('keepdims', 0)),
    node('Mul', ['mean', 'zero'], 'nothing'),
    node('Add', ['answer', 'nothing'], 'output0'),
    constant('zero', [1], [0]),
    message(2, 'tiny'),
    constant('answer', answerShape, [SIDE_PX / 2, SIDE_PX / 2, SIDE_PX / 4, SIDE_PX / 4, 0, 0.5]),
    valueInfo(11, 'images', [1, 3, SIDE_PX, SIDE_PX]),
    valueInfo(12, 'output0', answerShape),
  );
  const names = labels ? [message(14, message(1, 'names'), message(2, `{0: '${labels[0]}', 1: '${labels[1]}'}`))] : [];
  return Buffer.concat([integer(1, 8), graph, message(8, integer(2, 17)), ...names]);
}
