import './ui/ui.css';
import { render } from 'preact';
import { App } from './app/App.tsx';
import { startSession } from './app/session.ts';
import { watchLibrary } from './library/library.ts';
import { watchModels } from './models/models.ts';

watchLibrary();
watchModels();
startSession();
render(<App />, document.getElementById('app') ?? document.body);
