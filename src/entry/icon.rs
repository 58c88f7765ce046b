//! Icons of servers, tools, prompts and resources.

use crate::constant::fail;
use crate::json::Writer;
use crate::uri::{has_scheme, is_web_url};

/// An image that a client may show.
#[derive(Clone, Copy, Debug)]
pub struct Icon {
    src: &'static str,
    mime_type: &'static str,
    size: &'static str,
    theme: &'static str,
}

impl Icon {
    /// An icon at an `https:` or `data:` URI. `http:` is allowed too, but clients may refuse it.
    ///
    /// # Panics
    ///
    /// On anything else. In a constant, that fails the build.
    #[track_caller]
    pub const fn new(src: &'static str) -> Icon {
        if !is_web_url(src) && !has_scheme(src, "data") {
            fail(&["clients reject the icon `", src, "`; give an https: or data: URI"]);
        }
        Icon { src, mime_type: "", size: "", theme: "" }
    }

    /// Its MIME type, such as `image/png`.
    #[doc(alias = "mimeType")]
    pub const fn mime_type(self, mime_type: &'static str) -> Icon {
        Icon { mime_type, ..self }
    }

    /// Its size, such as `48x48`, or `any` if it scales.
    #[doc(alias = "sizes")]
    pub const fn size(self, size: &'static str) -> Icon {
        Icon { size, ..self }
    }

    /// It is drawn for a dark background.
    #[doc(alias = "theme")]
    pub const fn for_dark(self) -> Icon {
        Icon { theme: "dark", ..self }
    }

    /// It is drawn for a light background.
    #[doc(alias = "theme")]
    pub const fn for_light(self) -> Icon {
        Icon { theme: "light", ..self }
    }

    /// Writes the `icons` member, if there are any.
    pub(crate) fn write_all(icons: &[Icon], out: &mut Writer) {
        if icons.is_empty() {
            return;
        }
        out.key("icons").open_array();
        for icon in icons {
            out.open_object().key("src").string(icon.src).text_member("mimeType", icon.mime_type);
            if !icon.size.is_empty() {
                out.key("sizes").strings([icon.size]);
            }
            out.text_member("theme", icon.theme).close_object();
        }
        out.close_array();
    }
}
