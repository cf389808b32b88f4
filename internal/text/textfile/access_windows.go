package textfile

import (
	"io/fs"
	"os"

	"golang.org/x/sys/windows"
)

// copyAccess gives a new file the owner, group and access control list of the named one.
func copyAccess(name string, _ fs.FileInfo, to *os.File) error {
	parts := windows.SECURITY_INFORMATION(windows.OWNER_SECURITY_INFORMATION | windows.GROUP_SECURITY_INFORMATION | windows.DACL_SECURITY_INFORMATION)
	old, err := windows.GetNamedSecurityInfo(name, windows.SE_FILE_OBJECT, parts)
	if err != nil {
		return err
	}
	// These fail only for a part that the file lacks, which then stays unset.
	owner, _, _ := old.Owner()
	group, _, _ := old.Group()
	list, _, _ := old.DACL()
	if control, _, _ := old.Control(); control&windows.SE_DACL_PROTECTED != 0 {
		parts |= windows.PROTECTED_DACL_SECURITY_INFORMATION
	}
	return windows.SetNamedSecurityInfo(to.Name(), windows.SE_FILE_OBJECT, parts, owner, group, list, nil)
}
