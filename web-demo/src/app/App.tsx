import { DetectorsPage } from '../pages/DetectorsPage.tsx';
import { JobsPage } from '../pages/JobsPage.tsx';
import { LibraryPage } from '../pages/LibraryPage.tsx';
import { SourcePage } from '../pages/SourcePage.tsx';
import { ViewerPage } from '../pages/ViewerPage.tsx';
import { WallPage } from '../pages/WallPage.tsx';
import { DropTarget } from '../panels/library/DropTarget.tsx';
import { UploadList } from '../panels/library/UploadList.tsx';
import { route } from '../state/browser/route.ts';
import { uploadFiles } from '../state/library/uploads.ts';
import { connection, isViewOnly, needsToken } from '../state/server/server.ts';
import './app.css';
import { Header } from './Header.tsx';
import { TokenForm } from './TokenForm.tsx';

function Page() {
  switch (route.value.page) {
    case 'library':
      return <LibraryPage />;
    case 'jobs':
      return <JobsPage />;
    case 'detectors':
      return <DetectorsPage />;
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
      {!isViewOnly.value && route.value.page !== 'detectors' && (
        <DropTarget hint="Drop to add to the library" onDrop={uploadFiles} />
      )}
    </>
  );
}
