import { connect } from 'framewire-client';
import WebSocket from 'ws';

export const { http, socket } = await connect({
  baseUrl: process.env.FRAMEWIRE_URL ?? 'http://127.0.0.1:8080',
  token: process.env.FRAMEWIRE_TOKEN,
  WebSocket,
  onState: (state) => console.error(`socket ${state}`),
});
