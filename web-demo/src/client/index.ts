/** A Framewire client for browsers and Node. Nothing in this folder touches the DOM or the app. */
export * from './connect.ts';
export type { ConnectionState, WebSocketLike } from './connection.ts';
export * from './errors.ts';
export * from './frameTimes.ts';
export * from './http.ts';
export * from './rle.ts';
export * from './socket.ts';
export type { TopicListener } from './subscriptions.ts';
export { type ExportOptions, type MediaRef, Urls } from './urls.ts';
export type * from './wire.ts';
export type * from './wireRequests.ts';
export type * from './wireTopics.ts';
