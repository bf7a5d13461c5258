//! Entering releases and functions in the lists by which they are found. An entry that is there already stays.

use model::{Listed, OpenRelease, Place, Release};

use crate::{Journal, Result, keys};

impl Journal {
    /// Lists it by time and by id.
    pub async fn add_to_lists(&self, release: &Release) -> Result<()> {
        let listed = Listed {
            release: release.id.clone(),
            started: release.started,
        };
        let by_time = keys::by_time(release.started, &release.id);
        let by_id = keys::by_id(&release.id);
        tokio::try_join!(
            self.put_once(&by_time, &listed),
            self.put_once(&by_id, &listed)
        )?;
        Ok(())
    }

    /// Lets a command find the function by its plain name.
    pub async fn list_function(&self, name: &str, place: &Place) -> Result<()> {
        self.put_once(&keys::place(name, place), place).await?;
        Ok(())
    }

    /// `announced` is how much of its trail the bus has had.
    pub async fn list_as_open(&self, release: &Release, announced: u32) -> Result<()> {
        let entry = OpenRelease {
            release: release.id.clone(),
            started: release.started,
            announced,
        };
        self.put_once(&keys::open(&release.id), &entry).await?;
        Ok(())
    }
}
