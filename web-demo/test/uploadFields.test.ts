import { expect, test } from 'vitest';
import { LONGEST_NAME, parseLabels, suggestName } from '../src/panels/detectors/uploadFields.ts';

test.each([
  ['yolo11n.onnx', 'yolo11n'],
  ['best (2).ONNX', 'best-2'],
  ['.v1.2.onnx', 'v1.2'],
  ['猫.onnx', 'detector'],
  ['a'.repeat(200), 'a'.repeat(LONGEST_NAME)],
])('the file %s suggests the name %s', (file, name) => expect(suggestName(file)).toBe(name));

test.each([
  [' \n', undefined],
  ['cat, hot dog,', ['cat', 'hot dog']],
  ['cat\ndog, \nfox\n', ['cat', 'dog', 'fox']],
  [',cat,,dog', ['', 'cat', '', 'dog']],
])('the text %j gives the labels %j', (text, labels) => expect(parseLabels(text)).toEqual(labels));
