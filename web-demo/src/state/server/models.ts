import { signal } from '@preact/signals';
import type { ModelStatus } from '../../client/index.ts';
import { socket } from './server.ts';

export type ModelView = ModelStatus & { failure?: string };

export const models = signal<Record<string, ModelView>>({});

function update(model: string, status: Partial<ModelView> & Pick<ModelView, 'state'>): void {
  models.value = { ...models.value, [model]: { model, done: 0, total: 0, ...status } };
}

export function watchModels(): void {
  socket.subscribe('models', {
    onEvent: (event) => {
      switch (event.type) {
        case 'snapshot':
          models.value = Object.fromEntries(event.models.map((status) => [status.model, status]));
          break;
        case 'progress': {
          const { model, stage, done, total } = event;
          return update(model, { state: stage === 'download' ? 'downloading' : 'loading', done, total });
        }
        case 'done':
          return update(event.model, { state: 'ready' });
        case 'failed':
          return update(event.model, { state: 'failed', failure: event.message });
      }
    },
  });
}
