//! A skill, as the constant data that `skill!` makes of its folder.

use std::fmt;

use crate::constant::{fail, same};
use crate::entry::Resource;

/// A folder with a SKILL.md, built into the program. [`skill!`](crate::skill) makes one, and
/// [`skills!`](crate::skills) serves it.
#[derive(Clone, Copy)]
pub struct Skill {
    name: &'static str,
    instructions: &'static str,
    /// Its own, and those of the skills nested in it.
    pub(super) manifests: &'static [Manifest],
    /// Never empty. The files of a directory stand together.
    files: &'static [Resource],
}

/// What `skills/list` and `skills/get` say of one SKILL.md.
pub struct Manifest {
    /// The URI of the directory that holds the SKILL.md, with a closing slash.
    pub directory: &'static str,
    /// The protocol's `Skill` object.
    pub json: &'static str,
}

impl Skill {
    #[doc(hidden)]
    pub const fn declare(
        name: &'static str,
        instructions: &'static str,
        manifests: &'static [Manifest],
        files: &'static [Resource],
    ) -> Skill {
        Skill { name, instructions, manifests, files }
    }

    /// The `name` in its front matter.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// Its SKILL.md after the front matter, for a prompt that says the same.
    pub const fn instructions(&self) -> &'static str {
        self.instructions
    }

    /// Its files. To turn the skill on or off, [`switch`](crate::Server::switch) each of them.
    pub const fn files(&self) -> &'static [Resource] {
        self.files
    }
}

impl fmt::Debug for Skill {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Skill").field(&self.name).finish()
    }
}

/// How many files the skills have. It fails the build if two share a name, and so their URIs.
#[track_caller]
pub const fn count_files(mut skills: &[Skill]) -> usize {
    let mut count = 0;
    while let [skill, later @ ..] = skills {
        let mut others = later;
        while let [other, rest @ ..] = others {
            if same(skill.name.as_bytes(), other.name.as_bytes()) {
                fail(&["two skills are named `", skill.name, "`"]);
            }
            others = rest;
        }
        (count, skills) = (count + skill.files.len(), later);
    }
    count
}

/// The `N` files of the skills, in the skills' order.
pub const fn all_files<const N: usize>(mut skills: &[Skill]) -> [Resource; N] {
    let mut all = [skills[0].files[0]; N];
    let mut room = all.as_mut_slice();
    while let [skill, later @ ..] = skills {
        let (own, rest) = room.split_at_mut(skill.files.len());
        own.copy_from_slice(skill.files);
        (room, skills) = (rest, later);
    }
    all
}
