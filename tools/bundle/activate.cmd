@rem Selects the bundle's Python, and ignores the settings of any other, such as Anaconda's.
@set "PATH=%~dp0;%~dp0Library\bin;%~dp0Scripts;%PATH%"
@set PYTHONHOME=
@set PYTHONPATH=
@set PYTHONSTARTUP=
@set PYTHONNOUSERSITE=1
@set JUPYTER_PATH=
@set JUPYTER_CONFIG_PATH=
@set JUPYTERLAB_DIR=
@rem These are per user, and not in the bundle: Jupyter cannot protect its token on a FAT32 drive.
@set "JUPYTER_CONFIG_DIR=%LOCALAPPDATA%\bplab\config"
@set "JUPYTER_DATA_DIR=%LOCALAPPDATA%\bplab\data"
@set "IPYTHONDIR=%LOCALAPPDATA%\bplab\ipython"
@set "MPLCONFIGDIR=%LOCALAPPDATA%\bplab\matplotlib"
@set BPLAB_LANGUAGE={language}
