//! The skills extension: folders of instructions, served as resources with a manifest.
//!
//! [`skill!`](crate::skill) reads a folder at build time, and [`skills!`](crate::skills) makes the
//! extension of one or more. The core serves the files, as it does any extension's resources.
//! <https://github.com/modelcontextprotocol/ext-skills/blob/main/specification/stable/skills.mdx>

mod methods;
mod skill;

pub use methods::extension;
pub use skill::{Manifest, Skill, all_files, count_files};

/// Makes the extension that serves these [`Skill`]s, for
/// [`Server::extensions`](crate::Server::extensions). Two of one name fail the build.
///
#[doc = include_str!("../../docs/skills.md")]
#[macro_export]
macro_rules! skills {
    ($($skill:expr),+ $(,)?) => {{
        static MCPLET_SKILLS: &[$crate::Skill] = &[$($skill),+];
        static MCPLET_FILES: [$crate::Resource; $crate::__private::count_files(MCPLET_SKILLS)] =
            $crate::__private::all_files(MCPLET_SKILLS);
        $crate::__private::skills_extension(&MCPLET_SKILLS, &MCPLET_FILES)
    }};
}
