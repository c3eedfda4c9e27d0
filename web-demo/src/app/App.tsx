import { JobsPage } from '../jobs/JobsPage.tsx';
import { DropTarget } from '../library/DropTarget.tsx';
import { LibraryPage } from '../library/LibraryPage.tsx';
import { UploadList } from '../library/UploadList.tsx';
import { SourcePage } from '../live/SourcePage.tsx';
import { WallPage } from '../live/WallPage.tsx';
import { route } from '../state/browser/route.ts';
import { connection, isViewOnly, needsToken } from '../state/server/server.ts';
import { ViewerPage } from '../viewer/ViewerPage.tsx';
import './app.css';
import { Header } from './Header.tsx';
import { TokenForm } from './TokenForm.tsx';

function Page() {
  switch (route.value.page) {
    case 'library':
      return <LibraryPage />;
    case 'jobs':
      return <JobsPage />;
    case 'wall':
      return <WallPage />;
    case 'source':
      return <SourcePage key={route.value.name} name={route.value.name} />;
    case 'viewer':
      return <ViewerPage mediaId={route.value.mediaId} />;
  }
}

export function App() {
  if (needsToken.value) return <TokenForm />;
  return (
    <>
      <Header />
      {/* The socket's greeting says what a page may offer. */}
      {connection.value !== 'connecting' && <Page />}
      <UploadList />
      {!isViewOnly.value && <DropTarget />}
    </>
  );
}
