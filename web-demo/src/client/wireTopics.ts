/** Each topic's events, by its name. The schema has the names as patterns, which types cannot read. */
import type * as Schema from './generated.ts';

export interface Topics {
  library: Schema.LibraryTopicEvent;
  models: Schema.ModelsTopicEvent;
  jobs: Schema.JobsTopicEvent;
  live: Schema.SourcesTopicEvent;
  [topic: `live/${string}`]: Schema.SourceTopicEvent;
  [topic: `media/${string}`]: Schema.MediaTopicEvent;
  [topic: `job/${string}`]: Schema.JobTopicEvent;
  [topic: `app/${string}`]: Schema.AppTopicEvent;
}

export type Topic = keyof Topics;
export type TopicEvent<T extends Topic> = T extends `live/${string}/picture` ? Schema.PictureTopicEvent : Topics[T];
/** What changes the list of jobs. */
export type QueueEvent = Exclude<Topics['jobs'], { type: 'lagged' }>;
