//! A job can be about many media items, or none.

use std::time::Duration;

use framewire::error::Result;
use framewire::jobs::{Job, JobKind, JobState, Run, Runner, stopped};

use crate::support::*;

const DEADLINE: Duration = Duration::from_secs(120);

/// Hands over each item that it reaches, and then waits to be let on.
struct Visitor(flume::Sender<String>, flume::Receiver<()>);

impl Runner for Visitor {
    fn run(&self, run: &mut Run) -> Result<()> {
        while let Some(item) = run.next_item()? {
            self.0.send(item.media.clone()).unwrap();
            self.1.recv_timeout(DEADLINE).map_err(|_| stopped())?;
            run.finish_item(&item, |_| Ok(()))?;
        }
        Ok(())
    }
}

#[test]
fn a_job_on_many_items_resumes_after_a_restart_and_passes_over_a_deleted_one() {
    let folder = tempfile::tempdir().unwrap();
    let files = folder.path().join("files");
    std::fs::create_dir(&files).unwrap();
    let start = || {
        let app = app(folder.path(), &[("import_folders", files.to_str().unwrap())]);
        let ((visit, visits), (proceed, permits)) = (flume::unbounded(), flume::unbounded());
        let lane = app.jobs.start_lane(JobKind::Analysis, Visitor(visit, permits)).unwrap();
        (app, lane, move || visits.recv_timeout(DEADLINE).unwrap(), proceed)
    };
    let (first_app, lane, visited, proceed) = start();
    let ids = [0, 1, 2, 3].map(|number| {
        let path = files.join(format!("{number}.jpg"));
        std::fs::write(&path, clips::jpeg(number)).unwrap();
        first_app.library.import(path.to_str().unwrap()).unwrap().id
    });
    let many = first_app.jobs.submit_for_items(Job::without_media(JobKind::Analysis, 0), &ids).unwrap();
    let none = first_app.jobs.submit(|_| Ok(Some(Job::without_media(JobKind::Analysis, 0)))).unwrap().unwrap();
    proceed.send(()).unwrap();
    assert_eq!([visited(), visited()], ids[..2]);
    first_app.library.delete(&ids[2], |_, _| Ok(())).unwrap();
    first_app.jobs.stop_lanes();
    drop((proceed, first_app));
    eventually(|| lane.is_finished().then_some(()));

    let (app, _lane, visited, proceed) = start();
    (0..2).for_each(|_| proceed.send(()).unwrap());
    assert_eq!([visited(), visited()], [&*ids[1], &ids[3]]);
    eventually(|| (app.jobs.get(&none.id).unwrap().state == JobState::Done).then_some(()));
    let many = json!(app.jobs.get(&many.id).unwrap());
    assert_eq!(json!([many["state"], many["done"], many["total"], many.get("media")]), json!(["done", 4, 4, null]));
    app.jobs.stop_lanes();
}
