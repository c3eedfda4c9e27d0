import { JobsPage } from '../jobs/JobsPage.tsx';
import { DropTarget } from '../library/DropTarget.tsx';
import { LibraryPage } from '../library/LibraryPage.tsx';
import { UploadList } from '../library/UploadList.tsx';
import { ViewerPage } from '../viewer/ViewerPage.tsx';
import './app.css';
import { Header } from './Header.tsx';
import { route } from './route.ts';
import { needsToken } from './server.ts';
import { TokenForm } from './TokenForm.tsx';

function Page() {
  switch (route.value.page) {
    case 'library':
      return <LibraryPage />;
    case 'jobs':
      return <JobsPage />;
    case 'viewer':
      return <ViewerPage mediaId={route.value.mediaId} />;
  }
}

export function App() {
  if (needsToken.value) return <TokenForm />;
  return (
    <>
      <Header />
      <Page />
      <UploadList />
      <DropTarget />
    </>
  );
}
