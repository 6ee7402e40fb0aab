// Takes the place of GraphicsMagick's list of formats, its command line, its windows and its fonts,
// so that only the two formats that Trellis reads are linked. The rest would bring 60 MB of
// libraries, some of them under the GPL.
#include <stdlib.h>

void RegisterBMPImage(void);
void RegisterPNGImage(void);

unsigned InitializeMagickModules(void) {
  RegisterBMPImage();
  RegisterPNGImage();
  return 1;
}

#define NOTHING_TO_DO(name) \
  unsigned name() { return 1; }
NOTHING_TO_DO(OpenModule)
NOTHING_TO_DO(OpenModules)
NOTHING_TO_DO(DestroyMagickModules)
NOTHING_TO_DO(MagickInitializeCommandInfo)
NOTHING_TO_DO(MagickDestroyCommandInfo)
NOTHING_TO_DO(MagickXDestroyX11Resources)

#define NEVER_CALLED(name) \
  void name() { abort(); }
NEVER_CALLED(AnnotateImage)
NEVER_CALLED(GetTypeMetrics)
NEVER_CALLED(MagickXAnimateImages)
NEVER_CALLED(MagickXDestroyResourceInfo)
NEVER_CALLED(MagickXDisplayImage)
NEVER_CALLED(MagickXError)
NEVER_CALLED(MagickXGetResourceDatabase)
NEVER_CALLED(MagickXGetResourceInfo)
NEVER_CALLED(XCloseDisplay)
NEVER_CALLED(XOpenDisplay)
NEVER_CALLED(XSetErrorHandler)
