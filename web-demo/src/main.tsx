import './ui/ui.css';
import './ui/forms.css';
import { render } from 'preact';
import { App } from './app/App.tsx';
import { startSession } from './app/session.ts';
import { watchTitle } from './app/title.ts';
import { watchJobs } from './jobs/jobs.ts';
import { watchLibrary } from './library/library.ts';
import { watchSources } from './live/sources.ts';
import { watchModels } from './models/models.ts';

watchLibrary();
watchJobs();
watchSources();
watchModels();
watchTitle();
startSession();
render(<App />, document.getElementById('app') ?? document.body);
