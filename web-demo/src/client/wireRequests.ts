/** Each request's fields and replies, by its `op`. */
import type { DoneByOp, ModelStamp, NamedPreset, Reply, Request } from './generated.ts';
import type { FrameRange } from './wire.ts';

/** The client adds `op` and `id`. */
export type Fields<Op extends Request['op']> = Omit<Extract<Request, { op: Op }>, 'op' | 'id'>;

/** The schema does not say which request streams which replies. */
interface StreamedTypes {
  suggest: 'mask';
  chat: 'token' | 'reasoning';
}

export type Operations = {
  [Op in Request['op']]: {
    fields: Fields<Op>;
    done: DoneByOp[Op];
    event: Op extends keyof StreamedTypes ? Extract<Reply, { type: StreamedTypes[Op] }> : never;
  };
};

export type AnalysisOptions = Omit<Fields<'analyze'>, 'media'>;
/** The `settings` of an analysis and of its layer, which the schema leaves open. */
export type AnalysisSettings = Omit<AnalysisOptions, 'model'> & { model?: ModelStamp } & Required<
    Pick<AnalysisOptions, 'preset' | 'stride' | 'threshold'>
  > &
  Pick<NamedPreset, 'short_side'> &
  FrameRange;

export type ChatRequest = Fields<'chat'>;
export type ChatMessage = ChatRequest['messages'][number];
export type ContentPart = Extract<ChatMessage['content'], unknown[]>[number];
export type FramePart = Extract<ContentPart, { type: 'frame' }>;
export type ClipPart = Extract<ContentPart, { type: 'clip' }>;

/** The fields of each edit, besides `layer`. */
export type LayerEdits = { [Op in Request['op'] & `${'track' | 'object'}.${string}`]: Omit<Fields<Op>, 'layer'> };
export type ObjectFields = LayerEdits['object.set'];
export type EditDone = DoneByOp[keyof LayerEdits];

export type LiveOpenRequest = Fields<'live.open'>;
export type LiveSettings = Omit<Fields<'live.update'>, 'name'>;

export type PromptedObject = Fields<'propagate'>['objects'][number];
export type Quality = NonNullable<Fields<'propagate'>['quality']>;
