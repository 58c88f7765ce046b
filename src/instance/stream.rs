//! Starting an instance that speaks one message a line.

use std::io::{Read, Write};

use super::running::Instance;
use super::setup::Setup;
use crate::error::Result;
use crate::stdio::{Output, Reader, Sink, Unmeasured};
use crate::sys;

impl Setup {
    /// Serves on stdin and stdout, until the input ends or the instance is stopped.
    ///
    /// It takes both for the rest of the process. From this call on, whatever the program or its
    /// children print goes to stderr, and their stdin is empty. What was printed before has already
    /// reached the client.
    pub fn serve_stdio(self) -> Result<Instance> {
        let (input, output) = sys::take_standard_streams()?;
        self.serve_lines(Box::new(input), Box::new(output))
    }

    /// Serves one client on any reader and writer, one message a line as on stdio, until the input
    /// ends or the instance is stopped.
    ///
    /// A read cannot be interrupted, so after a stop one thread stays until `input` gives something
    /// or ends. It holds none of the state.
    pub fn serve_io(
        self,
        input: impl Read + Send + 'static,
        output: impl Write + Send + 'static,
    ) -> Result<Instance> {
        self.serve_lines(Box::new(input), Box::new(Unmeasured(output)))
    }

    pub(crate) fn serve_lines(
        self,
        input: Box<dyn Read + Send>,
        sink: Box<dyn Sink>,
    ) -> Result<Instance> {
        let (dispatcher, handle) = self.start()?;
        let (runtime, spawner) =
            (dispatcher.runtime().clone(), dispatcher.context().settings().spawner.clone());
        let output = Output::new(runtime.clone(), sink);
        let reader = Reader::new(dispatcher, input, output.clone());
        let mut instance = Instance::new(handle, runtime);
        instance.on_close(Box::new(move || output.close()));
        // Tools do not run on the caller's thread, which may belong to another async runtime. But a
        // host that can start no thread is one that needs answers.
        let own = reader.clone();
        if spawner.spawn(Box::new(move || own.serve())).is_err() {
            instance.run_when_waited_for(Box::new(move || reader.serve()));
        }
        Ok(instance)
    }
}
