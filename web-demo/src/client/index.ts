/** A Framewire client for browsers and Node. Nothing in this folder touches the DOM or the app. */
export * from './connect.ts';
export type { ConnectionState, WebSocketLike } from './connection.ts';
export * from './errors.ts';
export * from './frameTimes.ts';
export * from './http.ts';
export * from './rle.ts';
export * from './socket.ts';
export type { TopicListener } from './subscriptions.ts';
export { type MediaRef, Urls } from './urls.ts';
export type * from './wire.ts';
export type * from './wireAnalysis.ts';
export type * from './wireChat.ts';
export type * from './wireLayers.ts';
export type * from './wireLive.ts';
export type * from './wirePropagation.ts';
